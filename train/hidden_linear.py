"""A linear layer before a ReLU, which spares the CPU the gradients that are known to be 0."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

WORTHWHILE_FROM = 1_000_000  # weights


class HiddenLinear(nn.Linear):
    """A third or more of a wide layer's units are off for a whole batch, and learn nothing."""

    def forward(self, input: Tensor) -> Tensor:
        is_plain_cpu = input.is_cpu and not torch.is_autocast_enabled("cpu")
        if self.training and is_plain_cpu and self.weight.numel() >= WORTHWHILE_FROM:
            output: Tensor = _SkippingIdleUnits.apply(input, self.weight, self.bias)  # type: ignore[no-untyped-call]
            return output
        return super().forward(input)


class _SkippingIdleUnits(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return functional.linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (gradient,), (inputs, weight) = gradients, context.saved_tensors
        active = gradient.abs().amax(0).nonzero()[:, 0]
        theirs = gradient.index_select(1, active).T @ inputs
        of_inputs = gradient @ weight if context.needs_input_grad[0] else None
        return of_inputs, torch.zeros_like(weight).index_copy_(0, active, theirs), gradient.sum(0)
