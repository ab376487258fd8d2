import numpy as np
import pytest
import torch

from choices import curved, draw, names, source
from gigsignal.hiring.model.encoder import Encoder
from gigsignal.hiring.model.fit_paper import Member, PaperRecipe, fit_paper
from gigsignal.hiring.model.network import Network
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.resident import ChunkCache
from gigsignal.hiring.model.soap import Soap
from gigsignal.hiring.model.stack import NetworkShape, batches, encoded
from gigsignal.hiring.model.survey import Survey

PAPER = PaperRecipe(layers=3, width=16, max_epochs=8, patience=2)


def resident(pools, device="cpu"):
    return ChunkCache(source(pools), encoded(lambda part: part.values, torch.device(device)), np.inf)


def test_an_epoch_holds_every_pool_once_with_its_own_bids_and_winner():
    sizes = np.random.default_rng(0).integers(2, 9, 333)
    values = np.column_stack([np.repeat(np.arange(333), sizes), np.concatenate([np.arange(size) for size in sizes])])
    seen = []
    for batch in batches(resident(Pools.of(sizes, values, sizes - 2))(), 64, np.random.default_rng(0)):
        pools, positions = batch.inputs[batch.winners].long().numpy().T
        assert 55 <= len(pools) <= 64
        assert batch.inputs[:, 0].tolist() == pools[batch.pool].tolist() == np.repeat(pools, sizes[pools]).tolist()
        assert positions.tolist() == (sizes[pools] - 2).tolist()
        seen += pools.tolist()
    assert sorted(seen) == list(range(333)) != seen


def test_each_members_gradient_is_that_of_a_plain_network_with_cross_entropy():
    batch = next(batches(resident(draw(20, 4, curved))(), 20, np.random.default_rng(0)))
    shape = PAPER.shape(4)
    parameters = shape.initial([1, 2, 3])
    for member, gradient in zip(parameters, shape.gradient(parameters, batch), strict=True):
        plain, signal = member.clone().requires_grad_(), batch.inputs.float()
        for position, (weights, biases) in enumerate(shape.layers(plain[None])):
            signal = (signal.relu() if position else signal) @ weights[0].T + biases[0].T
        losses = [signal[batch.pool == pool].logsumexp(0) - signal[row] for pool, row in enumerate(batch.winners)]
        np.testing.assert_allclose(gradient, torch.autograd.grad(torch.cat(losses).mean(), plain)[0], atol=1e-6)


def test_a_step_reads_nothing_back_from_the_device():
    # Tensors on the meta device have no values, so anything that would wait for a GPU fails on it.
    shape = NetworkShape(4, (8, 8), gated=True)
    parameters = shape.initial([1, 2]).to("meta")
    optimiser = Soap(shape, parameters, weight_decay=0.1)
    for batch in batches(resident(draw(20, 4, curved), "meta")(), 8, np.random.default_rng(0)):
        optimiser.step(shape.gradient(parameters, batch), 0.01)
    assert parameters.is_meta


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 0.03), (torch.bfloat16, 0.05)])
def test_numpy_scores_as_torch_trains_but_for_rounding(dtype, tolerance):
    pools = draw(100, 3, curved)
    encoder = Encoder.of(Survey.of([pools], names(pools)))
    (chunk,) = encoded(encoder, torch.device("cpu"), as_bytes=True)(pools)
    shape = NetworkShape(chunk.inputs.shape[1], (8, 6, 5), gated=True, dtype=dtype)
    parameters = shape.initial([1, 2])
    parameters += 0.1 * torch.randn(parameters.shape, generator=torch.Generator().manual_seed(0))
    weights, biases = ([part.numpy() for part in parts] for parts in zip(*shape.layers(parameters), strict=True))
    scored = Network(encoder, weights, biases).utilities(pools)
    assert np.std(shape.utilities(parameters, chunk).mean(0).numpy() - scored) < tolerance * scored.std()


def test_a_member_trains_as_it_would_alone_even_beside_one_that_diverges():
    train, validation = resident(draw(600, 3, curved)), resident(draw(200, 3, curved, 1))
    members, shape = [Member(1, 1e30), Member(2, 0.1)], PAPER.shape(3)
    together = fit_paper(train, validation, PAPER, members, seed=0)
    np.testing.assert_allclose(
        together[1:], fit_paper(train, validation, PAPER, members[1:], seed=0), atol=1e-4, rtol=0
    )
    before, after = (shape.log_likelihood(each, validation()) for each in (shape.initial([1, 2]), together))
    assert after[0] == before[0]
    assert after[1] > before[1] + 0.2
