"""Convolutional layers train on a share of the batch in each thread.

oneDNN's gradient kernels spin at barriers between their threads. Where another program has a core,
each barrier then costs a whole time slice. Threads with a shard each meet twice a step, and sleep.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .devices import set_own_threads, thread_with_team

MOST_SHARDS = 8
SMALLEST_SHARD, SMALLEST_FOR_BATCH_NORM = 4, 32  # samples

_BATCH_NORM = nn.BatchNorm1d | nn.BatchNorm2d
_threads: ContextVar[tuple[ThreadPoolExecutor, ...]] = ContextVar("threads", default=())


@contextmanager
def sharding(network: nn.Module) -> Iterator[None]:
    """Share torch's threads among the shards, if the network has a `ShardedSequential`."""
    count, is_on_cpu = torch.get_num_threads(), next(network.parameters()).is_cpu
    shards = min(count, MOST_SHARDS)
    with ExitStack() as stack:
        if (
            count > 1
            and is_on_cpu
            and any(isinstance(one, ShardedSequential) for one in network.modules())
        ):
            others = (
                stack.enter_context(thread_with_team(count // shards)) for _ in range(1, shards)
            )
            stack.callback(_threads.reset, _threads.set(tuple(others)))
            stack.callback(torch.set_num_threads, count)
            set_own_threads(count // shards)  # this thread takes the first shard
        yield


class ShardedSequential(nn.Sequential):
    """Batch norm takes each shard's own statistics, as it does on several GPUs."""

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_grad_enabled() and not torch.compiler.is_compiling() and inputs.is_cpu:
            has_norm = any(isinstance(layer, _BATCH_NORM) for layer in self)
            most = len(inputs) // (SMALLEST_FOR_BATCH_NORM if has_norm else SMALLEST_SHARD)
            threads = _threads.get()[: max(0, most - 1)]
            if threads:
                return _Shards.apply(self._shard, threads, inputs, *self.parameters())  # type: ignore[no-any-return]
        return self._shard(0, inputs)

    def _shard(self, number: int, values: Tensor) -> Tensor:
        for layer in self:
            # Only the first shard moves the running statistics, or the threads would race.
            if number and layer.training and isinstance(layer, _BATCH_NORM):
                values = functional.batch_norm(
                    values, None, None, layer.weight, layer.bias, training=True, eps=layer.eps
                )
            else:
                values = layer(values)
        return values


class _Shards(torch.autograd.Function):
    """Shards take the samples in turn, since a batch may be half clean and half distorted."""

    @staticmethod
    def forward(
        ctx: Any,
        layers: Callable[[int, Tensor], Tensor],
        threads: tuple[ThreadPoolExecutor, ...],
        inputs: Tensor,
        *weights: Tensor,
    ) -> Tensor:
        count, needs_grad = 1 + len(threads), ctx.needs_input_grad[2]
        kind, is_mixed = torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")

        def run(number: int) -> tuple[Tensor, Tensor]:
            shard = inputs.detach()[number::count].clone().requires_grad_(needs_grad)
            with torch.enable_grad(), torch.autocast("cpu", kind, enabled=is_mixed):
                return shard, layers(number, shard)

        ctx.threads, ctx.weights, ctx.shards = threads, weights, _on_each(threads, run)
        return _interleaved([outputs.detach() for _, outputs in ctx.shards])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        count, needs_grad = 1 + len(ctx.threads), ctx.needs_input_grad[2]

        def run(number: int) -> tuple[Tensor, ...]:
            shard, outputs = ctx.shards[number]
            wanted = [*ctx.weights, shard] if needs_grad else ctx.weights
            with torch.enable_grad():  # `grad_outputs` would do the same, after importing SymPy
                return torch.autograd.grad((outputs * gradients[0][number::count]).sum(), wanted)

        columns = [list(one) for one in zip(*_on_each(ctx.threads, run), strict=True)]
        of_inputs = _interleaved(columns.pop()) if needs_grad else None
        return None, None, of_inputs, *(sum(one[1:], one[0]) for one in columns)


def _on_each[Result](
    threads: tuple[ThreadPoolExecutor, ...], run: Callable[[int], Result]
) -> list[Result]:
    running = [thread.submit(run, number) for number, thread in enumerate(threads, 1)]
    return [run(0), *(one.result() for one in running)]


def _interleaved(shards: list[Tensor]) -> Tensor:
    first, count = shards[0], sum(map(len, shards))
    layout = torch.channels_last if first.ndim == 4 else torch.contiguous_format
    whole = torch.empty(count, *first.shape[1:], dtype=first.dtype, memory_format=layout)
    for number, shard in enumerate(shards):
        whole[number :: len(shards)] = shard
    return whole
