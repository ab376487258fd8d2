"""Checks the hiring models on a GPU against the CPU, and times both. Needs only torch and numpy.

    PYTHONPATH=lib python scripts/benchmarks/gpu.py

`--device cpu --share 0.002` runs the same code, briefly, without a GPU.
"""

import argparse
import sys
from dataclasses import replace

import numpy as np
import torch
from hiring_shared import ATTRIBUTES, PAPER_RATE, made_up_pools, on_device, plain_epochs, timed

from gigsignal.hiring.model.fit import fit_hiring
from gigsignal.hiring.model.fit_paper import Member, PaperRecipe, fit_paper
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.resident import ChunkCache
from gigsignal.hiring.model.stack import batches
from gigsignal.settings.recipe import Recipe

TABLE_1 = [303_802, 179_955, 123_977, 35_811, 31_901, 18_987, 12_230, 7_448, 5_680, 1_601, 702, 245]
MEMBERS = [Member(seed, PAPER_RATE) for seed in range(30)]
ONE_EPOCH = PaperRecipe(max_epochs=1)


def splits(pools: float) -> tuple[Pools, Pools]:
    return made_up_pools(max(1, round(0.65 * pools)), 0), made_up_pools(max(1, round(0.15 * pools)), 1)


def resident(parts: tuple[Pools, Pools], device: str) -> tuple[ChunkCache, ChunkCache]:
    return on_device(parts[0], device), on_device(parts[1], device)


def agrees(what: str, cpu: np.ndarray | float, device: np.ndarray | float, tolerance: float) -> bool:
    difference = np.abs(cpu - device).max()
    print(
        f"{'ok  ' if difference <= tolerance else 'FAIL'} {what}: differ by {difference:.1e}, allowed {tolerance:.0e}"
    )
    return bool(difference <= tolerance)


def check(device: str, share: float) -> bool:
    # The devices draw different dropout masks, so the comparison goes without.
    parts, recipe = splits(2000), replace(ONE_EPOCH, dropout=0)
    stacks = [fit_paper(*resident(parts, name), recipe, MEMBERS[:3], 0).cpu().numpy() for name in ("cpu", device)]
    train, validation = splits(100_000 * share)
    (on_cpu, cpu_seconds), (there, seconds) = (
        timed(lambda name=name: fit_hiring(lambda _: [train], lambda _: [validation], ATTRIBUTES, Recipe(device=name)))
        for name in ("cpu", device)
    )
    print(f"default model, {len(train):,} pools: cpu {cpu_seconds:.1f} s, {device} {seconds:.1f} s")
    return all(
        [
            agrees("stacked networks' weights", stacks[0], stacks[1], 1e-3),
            agrees("default network's validation L", on_cpu.validation["dcm"], there.validation["dcm"], 3e-3),
        ]
    )


def check_that_a_step_never_waits() -> None:
    shape = ONE_EPOCH.shape(len(ATTRIBUTES))
    parameters = shape.initial(range(30)).cuda()
    steps = batches(on_device(made_up_pools(1000, 0), "cuda")(), 64, np.random.default_rng(0))
    next(steps)  # The first batch of a chunk also sends the plan for the others.
    torch.cuda.set_sync_debug_mode("error")
    for batch in steps:
        parameters.sub_(shape.gradient(parameters, batch), alpha=PAPER_RATE)
    torch.cuda.set_sync_debug_mode("default")
    print("ok   no step waits for the GPU")


def time_seeds(device: str, share: float) -> None:
    data = resident(splits(20_000 * share), device)
    next(plain_epochs(*data, 0))  # Loads kernels and torch.optim's imports.
    _, together = timed(lambda: fit_paper(*data, ONE_EPOCH, MEMBERS, 0))
    _, in_turn = timed(lambda: [next(plain_epochs(*data, member.seed)) for member in MEMBERS])
    print(f"an epoch of 30 seeds: {together:.2f} s together, {in_turn:.2f} s in turn, {in_turn / together:.1f}x")


def time_table_5(device: str, share: float, epochs: int) -> None:
    recipe, seconds = PaperRecipe(max_epochs=epochs, patience=epochs), 0.0
    for pools in TABLE_1:
        parts = splits(pools * share)
        seconds += timed(lambda parts=parts: fit_paper(*resident(parts, device), recipe, MEMBERS, 0))[1]
    print(f"Table 5: 360 networks, {sum(TABLE_1) * share:,.0f} pools, {epochs} epochs each: {seconds:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--share", type=float, default=1.0, help="of the full number of pools")
    parser.add_argument("--epochs", type=int, default=25, help="for Table 5")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch finds no GPU. To try the script without one: --device cpu --share 0.002")
    passed = check(options.device, options.share)
    if options.device == "cuda":
        check_that_a_step_never_waits()
    time_seeds(options.device, options.share)
    time_table_5(options.device, options.share, options.epochs)
    sys.exit(0 if passed else 1)
