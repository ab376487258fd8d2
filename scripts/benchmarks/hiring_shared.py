"""What the hiring benchmarks share: made-up pools, and the paper's network in plain torch."""

import time
from collections.abc import Callable, Iterator
from itertools import count, pairwise

import numpy as np
import torch

from gigsignal.hiring.model.fit_paper import PaperRecipe
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.resident import ChunkCache, log_softmax
from gigsignal.hiring.model.scaling import per_bid, per_pool, starts_of
from gigsignal.hiring.model.stack import batches, encoded

ATTRIBUTES = [f"x{column}" for column in range(23)]
PAPER_RATE = 0.01


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return result, time.perf_counter() - start


def made_up_pools(pools: int, seed: int, sizes: tuple[int, int] = (2, 26)) -> Pools:
    """Pools with 14 bids on average, and a utility that is linear but for one interaction."""
    random = np.random.default_rng(seed)
    counts = random.integers(*sizes, pools, endpoint=True)
    values = random.normal(size=(counts.sum(), len(ATTRIBUTES)))
    utilities = values @ np.linspace(-0.4, 0.4, len(ATTRIBUTES)) + 0.5 * values[:, 0] * values[:, 1]
    utilities += random.gumbel(size=len(values))
    winners = np.flatnonzero(utilities == per_bid(per_pool(np.maximum, utilities, counts), counts))
    return Pools.of(counts, values, winners - starts_of(counts))


def on_device(pools: Pools, device: str, columns: list[int] | slice = slice(None)) -> ChunkCache:
    """The paper's inputs."""
    prepare = encoded(lambda part: np.nan_to_num(part.scaled[:, columns]), torch.device(device))
    return ChunkCache(lambda epoch: [pools], prepare, np.inf)


def plain_epochs(train: ChunkCache, validation: ChunkCache, seed: int) -> Iterator[float]:
    """Trains one network by the paper's recipe, unpadded, with torch.nn and torch.optim. Yields each validation L."""
    torch.manual_seed(seed)
    paper, inputs, random = PaperRecipe(), next(train()).inputs, np.random.default_rng(seed)
    network = torch.nn.Sequential()
    for size in pairwise([inputs.shape[1], *[paper.width] * (paper.layers - 1)]):
        network.extend([torch.nn.Linear(*size), torch.nn.ReLU(), torch.nn.Dropout(paper.dropout)])
    network.append(torch.nn.Linear(paper.width, 1)).to(inputs.device)
    for layer in network[::3]:
        torch.nn.init.xavier_uniform_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    optimiser = torch.optim.SGD(network.parameters(), lr=PAPER_RATE)

    def likelihoods(data: ChunkCache, epoch: int, size: int) -> Iterator[torch.Tensor]:
        for batch in batches(data(epoch), size, random):
            yield log_softmax(network(batch.inputs.float())[:, 0], batch.pool, len(batch.winners))[batch.winners]

    for epoch in count(1):
        network.train()
        for likelihood in likelihoods(train, epoch, paper.batch_size):
            optimiser.zero_grad()
            (-likelihood.mean()).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            score = float(torch.cat(list(likelihoods(validation, 0, 512))).mean())
        yield score
