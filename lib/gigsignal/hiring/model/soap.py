"""SOAP (Vyas et al., 2024): AdamW in the eigenbasis of each weight matrix's gradients.

A bid's inputs are strongly correlated, which slows plain Adam far more than these rotations cost.
"""

import torch

from gigsignal.hiring.model.stack import NetworkShape

_MOMENTUM, _SECOND_MOMENTUM, _BASIS_MOMENTUM = 0.9, 0.99, 0.97
_STEPS_PER_BASIS = 10
_SCALE_RATE = 3.0  # The inputs' scales learn faster than the weights, to mute useless inputs early.
_SCALE_DECAY = 0.1
_SCALE_LASSO = 0.1


class Soap:
    def __init__(self, shape: NetworkShape, parameters: torch.Tensor, weight_decay: float) -> None:
        self._shape, self._parameters, self._steps = shape, parameters, 0
        self._mean, self._square, self._decay = (torch.zeros_like(parameters) for _ in range(3))
        self._rates = torch.ones_like(parameters)
        shape.parts(self._rates).input_scales.fill_(_SCALE_RATE)
        shape.parts(self._decay).input_scales.fill_(_SCALE_DECAY)
        for weights in shape.parts(self._decay).weights:
            weights.fill_(weight_decay)
        sides = [(len(weights), side) for weights in self._matrices(parameters) for side in weights.shape[1:]]
        self._bases = [torch.eye(side, device=parameters.device).repeat(members, 1, 1) for members, side in sides]
        self._products = [torch.zeros_like(basis) for basis in self._bases]

    def step(self, gradient: torch.Tensor, rate: float) -> None:
        """Updates the parameters in place, and overwrites `gradient`."""
        self._steps += 1
        self._update_bases(gradient)
        update = self._mean.lerp_(gradient, 1 - _MOMENTUM) / (1 - _MOMENTUM**self._steps)
        self._square.lerp_(self._rotate(gradient).square_(), 1 - _SECOND_MOMENTUM)
        self._rotate(update).div_((self._square / (1 - _SECOND_MOMENTUM**self._steps)).sqrt_().add_(1e-8))
        self._rotate(update, back=True).addcmul_(self._parameters, self._decay)
        self._parameters.addcmul_(update, self._rates, value=-rate)
        scales, pull = self._shape.parts(self._parameters).input_scales, rate * _SCALE_RATE * _SCALE_LASSO
        scales.sub_(scales.clamp(-pull, pull))

    def _matrices(self, flat: torch.Tensor) -> list[torch.Tensor]:
        """The hidden layers' weights. Everything else takes plain AdamW steps."""
        return self._shape.parts(flat).hidden_weights

    def _update_bases(self, gradient: torch.Tensor) -> None:
        sides = [side for matrix in self._matrices(gradient) for side in (matrix, matrix.mT)]
        for side, products, basis in zip(sides, self._products, self._bases, strict=True):
            products.baddbmm_(side, side.mT, beta=_BASIS_MOMENTUM)
            if self._steps % _STEPS_PER_BASIS == 2:
                # One round of orthogonal iteration: unlike eigh it moves the basis smoothly, and cannot fail.
                floor = 1e-6 * products.amax((1, 2), keepdim=True) + 1e-20
                basis.copy_(torch.linalg.qr(products @ basis / floor + basis).Q)

    def _rotate(self, flat: torch.Tensor, *, back: bool = False) -> torch.Tensor:
        for matrix, left, right in zip(self._matrices(flat), self._bases[::2], self._bases[1::2], strict=True):
            matrix.copy_(left @ matrix @ right.mT if back else left.mT @ matrix @ right)
        return flat
