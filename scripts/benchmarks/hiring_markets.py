"""The pools that the hiring benchmarks run on, made by the pipeline's own features stage."""

import argparse
import os
import tempfile
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.dataset

from gigsignal.hiring.blocks import PoolBlock, decode_rows, to_pools
from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.pools import Pools
from gigsignal.settings.group import SPLITS

_FIELDS = [field.name for field in fields(Pools)]
_TOPCODER_SCALE, _BY_TIME = "ratings.scale=[0,100]", "hiring.split_by=time"
_REAL = {"topcoder": [_TOPCODER_SCALE], "topcoder-by-time": [_TOPCODER_SCALE, _BY_TIME], "physics": [_BY_TIME]}


@dataclass(frozen=True)
class Market:
    attributes: list[str]
    pools: dict[str, Pools]
    truth: np.ndarray | None
    """The true probability of each test bid."""


def add_market_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("market", nargs="?", choices=["simulated", *_REAL], default="simulated")
    parser.add_argument("--posts", type=int, default=200_000, help="of the simulated market")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated market, the split and the models")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the pools, so that a rerun needs no Spark")


def load_market(options: argparse.Namespace) -> Market:
    with tempfile.TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)) / f"{options.market}-{options.posts}-{options.seed}.npz"
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            np.savez(kept, **_build(options, Path(scratch)))
        arrays = dict(np.load(kept))
    pools = {split: to_pools({name: arrays[f"{split}_{name}"] for name in _FIELDS}) for split in SPLITS}
    return Market(arrays["attributes"].tolist(), pools, arrays.get("truth"))


def _build(options: argparse.Namespace, scratch: Path) -> dict[str, np.ndarray]:
    from gigsignal.pipeline.run import open_run
    from gigsignal.settings.loading import load_settings
    from gigsignal.simulate.market import simulate

    folder, overrides = scratch / "market", [f"seed={options.seed}"]
    if options.market == "simulated":
        simulate(folder, options.posts, options.seed)
    else:
        folder = Path(os.environ["GIGSIGNAL_REAL_DATA"]) / options.market.removesuffix("-by-time")
        overrides += _REAL[options.market]
    with open_run(load_settings(overrides=overrides, input=str(folder), output=str(scratch / "output"))) as run:
        dataset = run.features()
        arrays = {"attributes": np.array(dataset.design.attributes)}
        rows = decode_rows(pyarrow.dataset.dataset(f"{dataset.work.location}/blocks").to_batches())
        blocks = sorted(map(PoolBlock.from_cells, rows), key=lambda block: block.number)
    for split in SPLITS:
        own = [Posts(block.pools, block.bidding) for block in blocks if block.part == split]
        if split == "test":  # Only pools with exactly one hire are judged.
            pools = Pools.concatenate([posts.pools.take(posts.pools.winner >= 0) for posts in own])
        else:
            pools = Pools.concatenate([posts.choices(by_employer=False) for posts in own])
        arrays |= {f"{split}_{name}": getattr(pools, name) for name in _FIELDS}
        arrays[f"{split}_category"] = pools.category.astype(str)
    if options.market == "simulated":
        truth = pd.read_parquet(folder / "truth" / "bids.parquet").set_index(["post_id", "contractor_id"]).probability
        ids = [(block.for_each_bid("post_id"), block.bids["contractor_id"]) for block in blocks if block.part == "test"]
        arrays["truth"] = truth[pd.MultiIndex.from_arrays(np.hstack(ids).astype(np.int64))].to_numpy()
    return arrays
