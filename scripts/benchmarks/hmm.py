"""The HMM's speed beside its peers, on one core: 40,000 simulated contracts, 4 states, 4 signals and 4 covariates.

    python scripts/benchmarks/hmm.py gradient              against JAX
    python scripts/benchmarks/hmm.py fit --peer PYTHON     against IOHMM, in an environment of its own

IOHMM needs old packages: pip install IOHMM 'numpy<2' 'scipy<1.12' 'pandas<2.2' scikit-learn==1.2.2 statsmodels==0.14.1
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, FAMILIES, Family
from gigsignal.reputation.hmm.likelihood import value_and_gradient
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.hmm.simulate import draw

STATES, FEATURES = 4, 4


def simulated(family: Family, count: int, mean_length: float, point_masses: bool = True) -> tuple[Hmm, Sequences]:
    rng = np.random.default_rng(0)
    hmm = Hmm.blank(family, STATES, FEATURES, FEATURES, floor=0.02)
    parts, typical = hmm.parts, np.array([0.7, 0.45, 0.7, 0.9])
    hmm.parameters[:] = rng.normal(0, 0.15, hmm.parameters.shape)
    parts.moves[1:, :, 0] += 2 * np.eye(STATES - 1)
    parts.location[:, 0] = DISTRIBUTIONS[family].link(typical)
    parts.top[:, 0], parts.bottom[:, 0] = (6 * (typical - 0.8), -3) if point_masses else (-50, -50)
    parts.spread[:] = np.log(0.22 if family == "beta" else 0.45)
    ends = np.cumsum(1 + rng.geometric(1 / (mean_length - 1), count))
    lengths = np.diff(np.r_[0, ends[ends < count - 1], count])
    z, x = rng.normal(size=(2, count, FEATURES))
    return hmm, draw(hmm, Sequences(np.zeros(count), lengths, np.ones(count), z, x), rng)


def jax_gradient(hmm: Hmm, contracts: Sequences) -> Callable[[], Any]:
    """The same model in float64: one jitted function, with a scan for each bucket of similar lengths."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.special import gammaln

    jax.config.update("jax_enable_x64", True)

    def log_density(first: Any, second: Any, location: Any, spread: Any) -> Any:
        shape = spread**-2
        if hmm.family == "beta":
            a, b = shape * jax.nn.sigmoid(location), shape * jax.nn.sigmoid(-location)
            return (a - 1) * first + (b - 1) * second - gammaln(a) - gammaln(b) + gammaln(shape)
        if hmm.family == "gamma":
            return second + shape * (location - first - jnp.exp(location - first) + jnp.log(shape)) - gammaln(shape)
        return second - 0.5 * shape * (first - location) ** 2 - jnp.log(spread * np.sqrt(2 * np.pi))

    def step(predicted: Any, inputs: Any) -> Any:
        density, moves, weight = inputs
        joint = predicted * density
        total = joint.sum(0)
        filtered = joint / total
        moved = jnp.pad((filtered[:, None] * moves).sum(0), ((1, 0), (0, 0)))
        return (1 - weight) * filtered + weight * moved, total

    def bucket_likelihood(parts: Any, z: Any, x: Any, weight: Any, top: Any, bottom: Any, *statistics: Any) -> Any:
        location, top_score = (jnp.einsum("kf,tnf->tkn", part, x) for part in (parts.location, parts.top))
        between = log_density(*statistics, location, hmm.floor + jnp.exp(parts.spread))
        below = jnp.where(bottom, parts.bottom, between) - jax.nn.softplus(parts.bottom)
        logs = (jnp.where(top, top_score, below) - jax.nn.softplus(top_score)) * weight
        peak = jax.lax.stop_gradient(logs.max(1, keepdims=True))
        moves = jax.nn.softmax(jnp.einsum("klf,tnf->tkln", parts.moves, z), axis=2)
        entry = jnp.zeros(logs.shape[1:]).at[0].set(1)
        return peak.sum() + jnp.log(jax.lax.scan(step, entry, (jnp.exp(logs - peak), moves, weight))[1]).sum()

    top, bottom = contracts.ratings == 1, contracts.ratings == 0
    statistics = DISTRIBUTIONS[hmm.family].statistics(np.where(top | bottom, 0.5, contracts.ratings))
    sizes, buckets = np.ceil(np.log(contracts.lengths) / np.log(1.3)), []
    for size in np.unique(sizes):
        lengths = contracts.lengths[sizes == size]
        steps = np.arange(lengths.max())[:, None]
        rows = contracts.firsts[sizes == size] + np.minimum(steps, lengths - 1)
        designs = [np.c_[np.ones(len(a)), a][rows] for a in (contracts.z, contracts.x)]
        columns = [contracts.weights[rows] * (steps < lengths), *(a[rows] for a in (top, bottom, *statistics))]
        buckets.append([*designs, *(column[:, None] for column in columns)])
    jitted = jax.jit(jax.value_and_grad(lambda parts, data: sum(bucket_likelihood(parts, *b) for b in data)))
    arguments = jax.device_put((hmm.parts, buckets))
    return lambda: jax.block_until_ready(jitted(*arguments))


def seconds(function: Callable[[], Any]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def compare_gradients(count: int, mean_length: float) -> None:
    print(f"{'family':10} {'JAX ms':>8} {'ours ms':>8} {'ratio':>6}")
    for family in FAMILIES:
        hmm, contracts = simulated(family, count, mean_length)
        theirs, ours = jax_gradient(hmm, contracts), partial(value_and_gradient, hmm, pack(contracts, family))
        (their_value, their_gradient), (value, gradient) = theirs(), ours()
        np.testing.assert_allclose(value, their_value)
        for part, their_part in zip(hmm.at(gradient).parts, their_gradient, strict=True):
            np.testing.assert_allclose(part, their_part, atol=1e-5)
        slow, fast = np.median([[seconds(f) for f in (theirs, ours)] for _ in range(30)], axis=0)
        print(f"{family:10} {1e3 * slow:8.1f} {1e3 * fast:8.1f} {slow / fast:5.1f}x")


# IOHMM regresses the log-odds, which is our Gaussian family without point masses. It starts with first contracts in
# state 0 and the others by their rating's tercile: a good start, with our two layers.
IOHMM_FIT = """
import sys, time
import numpy as np, pandas as pd
from IOHMM import OLS, CrossEntropyMNL, UnSupervisedIOHMM

data, limit = np.load(sys.argv[1]), float(sys.argv[2])
y, z, x, firsts = data["y"], data["z"], data["x"], data["firsts"]
zs, xs = [f"z{i}" for i in range(z.shape[1])], [f"x{i}" for i in range(x.shape[1])]
frame = pd.DataFrame(np.c_[y, np.roll(z, 1, axis=0), x], columns=["y", *zs, *xs])
model = UnSupervisedIOHMM(num_states=4)
model.set_models([OLS(est_stderr=False)], CrossEntropyMNL(solver="lbfgs"), CrossEntropyMNL(solver="lbfgs"))
model.set_inputs([], zs, [xs])
model.set_outputs([["y"]])
model.set_data([frame.iloc[a:b] for a, b in zip(firsts, [*firsts[1:], len(y)])])
guess = np.full((len(y), 4), 0.05)
guess[np.arange(len(y)), 1 + np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)] = 0.9
guess[:, 0], guess[firsts] = 0, np.eye(4)[0]
model.log_gammas = np.split(np.log(guess + 1e-12), firsts[1:])
model.log_epsilons = [g[:-1, :, None] + g[1:, None] for g in model.log_gammas]
start = time.process_time()
while time.process_time() - start < limit:
    before = model.log_likelihood
    model.M_step()
    model.E_step()
    print(time.process_time() - start, model.log_likelihood, flush=True)
    if abs(model.log_likelihood - before) < 0.01:
        break
"""


def compare_fits(count: int, mean_length: float, peer: str, limit: float) -> None:
    _, contracts = simulated("gaussian", count, mean_length, point_masses=False)
    search(contracts.select(np.arange(100)), "gaussian", Budget(states=(3,)), seed=0)  # compiles
    start = time.process_time()
    (fit,) = search(contracts, "gaussian", Budget(states=(STATES,), starts=1), seed=0)
    ours = time.process_time() - start
    fit.hmm.parts.top[:, 0] = fit.hmm.parts.bottom[:, 0] = -50  # IOHMM keeps no mass for the ends
    value, _ = value_and_gradient(fit.hmm, pack(contracts, "gaussian"))
    print(f"ours   {ours:6.2f} CPU s  log-likelihood {value:.1f}  converged: {fit.converged}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "contracts.npz")
        np.savez(path, y=special.logit(contracts.ratings), z=contracts.z, x=contracts.x, firsts=contracts.firsts)
        output = subprocess.check_output([peer, "-c", IOHMM_FIT, path, str(limit)], text=True)
    jacobian = -np.log(contracts.ratings * (1 - contracts.ratings)).sum()
    for iteration, (theirs, value) in enumerate(np.loadtxt(output.splitlines(), ndmin=2), 1):
        print(f"IOHMM  {theirs:6.1f} CPU s  log-likelihood {value + jacobian:.1f}  iteration {iteration}", end="  ")
        print(f"{theirs / ours:.0f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["gradient", "fit"])
    parser.add_argument("--contracts", type=int, default=40_000)
    parser.add_argument("--mean-length", type=float, default=3.5, help="contracts per contractor; the paper has 3.5")
    parser.add_argument("--peer", default="python", help="a Python that has IOHMM")
    parser.add_argument("--limit", type=float, default=60, help="CPU seconds after which IOHMM starts no iteration")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before JAX and the peer count the cores
    threadpool_limits(1)
    if options.what == "gradient":
        compare_gradients(options.contracts, options.mean_length)
    else:
        compare_fits(options.contracts, options.mean_length, options.peer, options.limit)
