"""The training loop that every method shares. It owns seeding, progress and checkpoints."""

import copy
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...core.errors import TrainingError
from ...core.progress import Task, duration
from ..data.guidance import Guidance
from ..data.training_set import Batch, TrainingSet
from ..graphs.links import Links
from ..networks.pretrained import PretrainedEncoder
from ..sharding import sharding
from .adam import Adam
from .checkpoints import Checkpoint
from .context import Context
from .tensor_files import digest

CHECKPOINT_EVERY_SECONDS = 5.0
ESTIMATE_AFTER_SECONDS = 3.0

log = logging.getLogger("dcspc")


@dataclass
class Stage:
    """Some epochs of one loss."""

    name: str
    network: nn.Module
    step: Callable[[Batch], Tensor]  # a batch's loss
    epochs: int
    batch_size: int
    learning_rate: float
    settings: dict[str, Any]  # whatever else decides the result; part of the checkpoint's key
    refresh: Callable[[int], bool] = lambda epoch: False  # after each epoch; True stops the stage
    state: dict[str, Tensor] = field(default_factory=dict)  # what `refresh` changes in place
    later_epochs: float = 0  # the work after this stage, in its epochs, for the expected total
    steps: int | None = None  # makes an epoch this many random batches, whatever the set's size
    one_cycle: bool = False  # warm up to the learning rate, then let it fall to 0
    weight_decay: float = 0
    rows: Tensor | None = None  # the samples to draw from, if not all
    shared: bool = False  # whether runs beside this one are searched for it


class Run:
    def __init__(
        self,
        data: TrainingSet,
        context: Context,
        view_names: Sequence[str] = (),
        guidance: Guidance | None = None,
        frozen: dict[int, PretrainedEncoder] | None = None,
        links: Links | None = None,
    ) -> None:
        self.everything = self.data = data  # `narrow` cuts `data`, and moves `guidance` with it
        self.guidance = self._all_guidance = guidance or Guidance()
        self.seed, self.bfloat16 = context.seed, context.bfloat16
        self.folder, self.progress = context.folder, context.progress
        self.frozen, self.view_names, self.links = frozen or {}, view_names, links
        self.distinct = data.first_copies.unique()
        self.generator = torch.Generator()
        self.curves: dict[str, list[float]] = {}
        self.settled: dict[str, int] = {}  # defaults that depend on the data
        self.key = digest([data.fingerprint, self.seed, self.bfloat16, data.device.type])
        if links:  # the data shows nothing of edges that are set aside
            self.key = digest([self.key, links.source.edges_fingerprint()])
        self._remarks: list[tuple[str, bool]] = []
        self._rows = torch.arange(len(data), device=data.device)
        self._started = time.monotonic()
        self._estimated = False
        # glibc hands freed activations back to the system at every step, and faults them in again
        # at the next, until it has once seen a block this large freed.
        torch.empty(30 * 2**20, dtype=torch.uint8)

    def distinct_rows(self, wanted: Tensor) -> Tensor:
        """The first copy of each wanted or guided sample."""
        is_kept = wanted.clone()
        is_kept[self.everything.first_copies[torch.from_numpy(self._all_guidance.rows)]] = True
        rows: Tensor = self.distinct[is_kept[self.distinct]]
        return rows

    def narrow(self, rows: Tensor) -> None:
        """From now on, stages train on these ascending rows of `everything`."""
        if not torch.equal(rows, self._rows):
            self._rows, self.data = rows, self.everything.subset(rows)
            places = torch.searchsorted(rows, self.everything.first_copies)
            self.guidance = self._all_guidance.moved(places.cpu().numpy())

    def on(self, data: TrainingSet) -> "Run":
        """For stages that see the same samples in another form."""
        other = copy.copy(self)
        other.everything = other.data = data
        return other

    def remark(self, text: str, is_warning: bool = False) -> None:
        """A finding, which is said again when its step is resumed from."""
        self._remarks.append((text, is_warning))
        (log.warning if is_warning else self.progress.say)(text)

    def record(self) -> dict[str, Any]:
        """What the steps so far have left here."""
        return {"key": self.key, "curves": self.curves, "remarks": self._remarks}

    def go_on_from(self, record: dict[str, Any]) -> None:
        self.key, self.curves = record["key"], record["curves"]
        for remark in record["remarks"][len(self._remarks) :]:
            self.remark(*remark)

    def name_for(self, stage: str, view: int) -> str:
        return f"{stage}-{self.view_names[view]}" if len(self.view_names) > 1 else stage

    def seed_for(self, *purpose: object) -> int:
        return seed_for(self.seed, *purpose)

    def build[Network: nn.Module](self, make: Callable[[], Network]) -> Network:
        return built(make, self.data.device, self.seed_for("weights"))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.data.device.type, torch.bfloat16, enabled=self.bfloat16)

    def train(self, stage: Stage) -> None:
        optimizer = Adam(stage.network.parameters(), stage.learning_rate, stage.weight_decay)
        checkpoint = self._resume(stage, optimizer)
        losses = self.curves[stage.name] = checkpoint.losses
        saved = time.monotonic()
        with self.progress.task(stage.name.capitalize(), stage.epochs, len(losses)) as task:
            while len(losses) < stage.epochs and not checkpoint.finished:
                epoch = len(losses)
                with sharding(stage.network):
                    losses.append(self._epoch(stage, optimizer, epoch, task))
                stage.network.eval()
                with torch.no_grad():
                    checkpoint.finished = stage.refresh(epoch) or len(losses) == stage.epochs
                if checkpoint.finished or time.monotonic() - saved > CHECKPOINT_EVERY_SECONDS:
                    checkpoint.save()
                    saved = time.monotonic()
        stage.network.eval()

    def _epoch(self, stage: Stage, optimizer: Adam, epoch: int, task: Task) -> float:
        self.generator.manual_seed(self.seed_for(stage.name, epoch))
        batches = self._batches(stage)
        drawn = sum(map(len, batches))
        total = torch.zeros((), device=self.data.device)  # read once an epoch: CUDA need not wait
        detail = f"loss {self.curves[stage.name][-1]:.4g}" if epoch else ""
        stage.network.train()
        for index, rows in enumerate(batches):
            if stage.one_cycle:
                done = (epoch + (index + 0.5) / len(batches)) / stage.epochs
                optimizer.learning_rate = stage.learning_rate * _one_cycle(done)
            loss = stage.step(self.data.batch(rows))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            share = len(rows) / drawn
            total += loss.detach() * share
            task.advance(share, detail)
            self._estimate_once(stage, task)
        weights_finite = torch.stack([p.isfinite().all() for p in stage.network.parameters()]).all()
        if not (math.isfinite(total) and weights_finite):
            raise TrainingError(
                f"The loss became NaN or infinite in epoch {epoch + 1} of {stage.name}. "
                f"Lower that stage's learning rate, which is {stage.learning_rate:g}."
            )
        return float(total)

    def _batches(self, stage: Stage) -> Sequence[Tensor]:
        rows = torch.arange(len(self.data)) if stage.rows is None else stage.rows.cpu()
        count = len(rows)
        size = min(stage.batch_size, count)
        wanted = stage.steps * size if stage.steps else count
        passes = [torch.randperm(count, generator=self.generator) for _ in range(0, wanted, count)]
        return rows[torch.cat(passes)[:wanted]].to(self.data.device).split(size)  # type: ignore[no-any-return]

    def _resume(self, stage: Stage, optimizer: Adam) -> Checkpoint:
        # Each key takes in the one before, so a change redoes its own stage and those after it.
        sizes = [stage.epochs, stage.batch_size, stage.learning_rate]
        self.key = digest([self.key, stage.name, sizes, stage.settings])
        if self.guidance.counts and stage.name.startswith("fine-tuning"):
            self.key = digest([self.key, self.guidance.fingerprint])
        path = None
        if self.folder:
            path = self.folder / "checkpoints" / f"{stage.name}-{self.key[:16]}.safetensors"
        checkpoint = Checkpoint(path, stage.network, optimizer, stage.state)
        if checkpoint.restore():
            at = "finished earlier" if checkpoint.finished else f"epoch {len(checkpoint.losses)}"
            self.progress.say(f"Resuming {stage.name} from its checkpoint ({at}).")
        elif stage.shared and (lender := _borrow(checkpoint)):
            self.progress.say(f"Reusing {stage.name} from {lender}.")
        elif path and any(path.parent.glob(f"{stage.name}-{'?' * 16}.*")):
            self.progress.say(f"The data or settings have changed, so {stage.name} starts afresh.")
        return checkpoint

    def _estimate_once(self, stage: Stage, task: Task) -> None:
        if self._estimated or task.elapsed < ESTIMATE_AFTER_SECONDS:
            return
        self._estimated = True
        left = task.seconds_for(task.total - task.done + stage.later_epochs)
        total = time.monotonic() - self._started + left
        self.progress.say(f"Expected training time: about {duration(total)} in all.")


def built[Network: nn.Module](
    make: Callable[[], Network], device: torch.device, seed: int
) -> Network:
    """A freshly initialised network on the device. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = make()
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def seed_for(seed: int, *purpose: object) -> int:
    """A seed that depends on nothing that ran before, so a resumed run draws the same."""
    return int(digest([seed, *purpose])[:8], 16)


def _borrow(checkpoint: Checkpoint) -> Path | None:
    """Restore from the same stage of a run beside this one. Returns that run's folder."""
    if own := checkpoint.path:
        for path in sorted(own.parents[1].absolute().parent.glob(f"*.run/checkpoints/{own.name}")):
            with suppress(TrainingError, OSError):  # another run's damage is not this one's
                checkpoint.restore(path)
                checkpoint.save()
                return path.parents[1]
    return None


def _one_cycle(done: float, peak_at: float = 0.15) -> float:
    falling = (1 + math.cos(math.pi * (done - peak_at) / (1 - peak_at))) / 2
    return done / peak_at if done < peak_at else falling
