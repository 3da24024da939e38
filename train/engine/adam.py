"""torch's fused Adam without its `Optimizer` class, which spends two seconds on imports."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Takes the same steps as `torch.optim.Adam` with its usual betas and epsilon."""

    def __init__(
        self, parameters: Iterable[Tensor], learning_rate: float, weight_decay: float
    ) -> None:
        self.learning_rate, self._weight_decay = learning_rate, weight_decay
        self._parameters = list(parameters)
        # The fused kernel walks raw memory, so a moment has its parameter's layout.
        self.state = [
            {
                "exp_avg": torch.zeros_like(one),
                "exp_avg_sq": torch.zeros_like(one),
                "step": torch.zeros((), device=one.device),
            }
            for one in self._parameters
        ]

    def zero_grad(self) -> None:
        for one in self._parameters:
            one.grad = None

    @torch.no_grad()
    def step(self) -> None:
        reached = [
            (one, one.grad, state["exp_avg"], state["exp_avg_sq"], state["step"])
            for one, state in zip(self._parameters, self.state, strict=True)
            if one.grad is not None
        ]
        if reached:
            parameters, gradients, means, squares, steps = map(list, zip(*reached, strict=True))
            adam(
                parameters, gradients, means, squares, [], steps,
                fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.999, eps=1e-8,
                lr=self.learning_rate, weight_decay=self._weight_decay,
            )  # fmt: skip
