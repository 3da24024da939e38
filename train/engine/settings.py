"""The settings that every method has, and how any setting is checked."""

import os
import secrets
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_type_hints

import numpy as np
from pydantic import Field, InstanceOf, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator

from ...core.errors import InputError
from ...core.inputs.levels import ValueRange
from ...core.inputs.reading import Bands, Stated
from ...core.progress import Progress
from ..devices import DeviceName, choose_device, has_fast_bfloat16
from .context import Context

Randomness = InstanceOf[np.random.RandomState] | InstanceOf[np.random.Generator]
Share = Annotated[float, Field(ge=0, le=1)]
Views = Literal["one", "several", "any"]
EdgeUse = Literal["never", "if given", "always"]

_PATHS = ("run_dir", "examples", "pairs")  # checked where they are opened
# Where and how loudly a fit runs, and the user's own files, are not recorded with the model.
_NOT_RECORDED = ("device", "verbose", "random_state", *_PATHS)


@dataclass(repr=False, eq=False)
class Settings(BaseEstimator):  # type: ignore[misc]
    method: ClassVar[str]
    views: ClassVar[Views] = "one"
    needs_every_view: ClassVar[bool] = False  # of the samples that it clusters
    edges: ClassVar[EdgeUse] = "never"
    has_tree: ClassVar[bool] = False
    finds_k: ClassVar[bool] = False
    needs_guidance: ClassVar[bool] = False
    obeys_examples: ClassVar[bool] = False  # its groups give each one its name, so the model must
    saves_steps: ClassVar[bool] = True

    n_clusters: Annotated[int, Field(ge=2)] | None = None
    _: KW_ONLY
    size: Annotated[int, Field(ge=4, le=1024)] | None = None  # the longer side, in pixels
    crop: bool = False
    value_range: ValueRange | None = None
    bands: Bands | None = None  # counted from 1
    frame: int | str | None = None  # of a stack: a number from 1, or a projection
    max_images: PositiveInt | None = None  # fit on a seeded sample of this many
    random_state: NonNegativeInt | Randomness | None = 0
    device: DeviceName = "auto"
    bfloat16: bool | None = None  # None: where the CPU has instructions for it
    batch_size: PositiveInt = 256
    run_dir: str | os.PathLike[str] | None = None  # checkpoints go here, and a fit resumes from it
    verbose: bool = False

    @property
    def k(self) -> int:
        """Where it must have been given."""
        assert self.n_clusters
        return int(self.n_clusters)

    def node_width(self, k: int, is_noisy: bool) -> int:
        """How many numbers describe a graph's node. Counts are noisy unless they are spread."""
        return 3 * k if is_noisy else max(32, 2 * k)

    def start(self) -> Context:
        """Checks the settings, and chooses what they leave open."""
        self.checked_settings(strict=True)
        if self.n_clusters is None and not self.finds_k:
            raise InputError(
                f"{self.method} needs the number of clusters. Give -k (n_clusters in Python)."
            )
        progress, (device, reason) = Progress(self.verbose), choose_device(self.device)
        progress.say(f"Training on {device.type} ({reason}).")
        bfloat16 = has_fast_bfloat16(device) if self.bfloat16 is None else bool(self.bfloat16)
        folder = None if self.run_dir is None else Path(self.run_dir)
        return Context(self._seed(), device, bfloat16, folder, progress, self.device)

    def check_count(self, count: int, of_what: str) -> None:
        if count < (wanted := self.n_clusters or 2):
            raise InputError(
                f"Cannot make {wanted} clusters from {count} {of_what}. "
                "Ask for fewer clusters or give more data."
            )

    def check_graph(self, nodes: int) -> None:
        """Refuse at once one that is too large for the method."""

    def recorded_settings(self) -> dict[str, Any]:
        """Those that a model keeps, and that saved steps are keyed by."""
        return {n: one for n, one in self.checked_settings().items() if n not in _NOT_RECORDED}

    def checked_settings(self, strict: bool = False) -> dict[str, Any]:
        """Every parameter as its declared type. Unless `strict`, text is converted."""
        hints = get_type_hints(type(self), include_extras=True)
        settings = {}
        for name, value in self.get_params().items():
            if name in _PATHS:
                settings[name] = value
                continue
            if name in ("bands", "frame"):
                settings[name] = getattr(Stated.of(None, self.bands, self.frame), name)
                continue
            settings[name] = checked(name, hints[name], value, strict)
        return settings

    def _seed(self) -> int:
        """As in scikit-learn, a generator is drawn from, so each fit gets another."""
        if self.random_state is None:
            return secrets.randbelow(2**31)
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(self.random_state.bytes(4)) >> 1
        return int(self.random_state)


def checked(name: str, hint: Any, value: Any, strict: bool) -> Any:
    """The value as the hinted type."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list):
        value = tuple(value)
    try:
        return TypeAdapter(hint).validate_python(value, strict=strict)
    except ValidationError as error:
        remedy = error.errors()[0]["msg"].replace("Input", "It", 1).removeprefix("Value error, ")
        raise InputError(f"{name} cannot be {value!r}. {remedy}.") from None
