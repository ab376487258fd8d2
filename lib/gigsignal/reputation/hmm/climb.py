"""A few cheap L-BFGS steps, which let the search rank its starts. `newton` then fits the winner to convergence."""

import numpy as np
from scipy import optimize

from gigsignal.reputation.hmm.blocks import ContractBlock
from gigsignal.reputation.hmm.likelihood import add_gradient, backward, forward, value_and_gradient
from gigsignal.reputation.hmm.model import Hmm

_FRESH_STEPS, _STEPS = 10, 20


def climb(hmm: Hmm, blocks: list[ContractBlock], *, fresh: bool) -> tuple[float, Hmm]:
    """Returns the log-posterior that was reached, and the model that has it.

    Scaling parameters by their standard errors halves the steps needed, but a `fresh` start is too far off for that.
    """
    if fresh:
        _, hmm = _lbfgs(hmm, blocks, _FRESH_STEPS, 1.0)
    return _lbfgs(hmm, blocks, _STEPS, (1 + _information(hmm, blocks)) ** -0.5)


def _lbfgs(hmm: Hmm, blocks: list[ContractBlock], steps: int, unit: float | np.ndarray) -> tuple[float, Hmm]:
    start, precision = hmm.parameters.ravel(), hmm.prior_precision

    def objective(offset: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = start + unit * offset
        value, gradient = value_and_gradient(hmm.at(parameters), blocks)
        return 0.5 * precision @ parameters**2 - value, unit * (precision * parameters - gradient)

    options = {"maxiter": steps, "gtol": 0.01}
    found = optimize.minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return -found.fun, hmm.at(start + unit * found.x)


def _information(hmm: Hmm, blocks: list[ContractBlock]) -> np.ndarray:
    """Each parameter's squared scores, summed over contracts."""
    total = np.zeros(hmm.parameters.shape)
    for block in blocks:
        add_gradient(backward(block, forward(hmm, block)).scores ** 2, *hmm.layout, block.features**2, total)
    return total.ravel()
