"""Small choice data sets whose true utilities are known."""

import numpy as np

from gigsignal.hiring.model.pools import Pools


def draw(pools, attributes, utility, seed=0, edit=None, **fields):
    """Normal attributes, changed in place by `edit`. Each winner has the highest utility plus Gumbel noise."""
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 9, pools)
    values = random.normal(size=(sizes.sum(), attributes))
    if edit:
        edit(values, sizes, random)
    noisy = utility(values) + random.gumbel(size=len(values))
    return Pools.of(sizes, values, [pool.argmax() for pool in by_pool(noisy, sizes)], **fields)


def by_pool(values, sizes):
    return np.split(values, np.cumsum(sizes)[:-1])


def source(*parts, block_bids=2000):
    blocks = [block for pools in parts for block in pools.slices(block_bids)]
    return lambda epoch: [blocks[position] for position in np.random.default_rng(epoch).permutation(len(blocks))]


def names(pools):
    return [f"x{column}" for column in range(pools.values.shape[1])]


def linear(values):
    return values[:, 0] - 0.5 * values[:, 1]


def curved(values):
    return values[:, 0] + 1.5 * values[:, 1] * values[:, 2]
