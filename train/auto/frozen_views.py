"""How `auto` reads its views: photographs through a frozen encoder, and the rest as they are."""

from dataclasses import dataclass

from torch import Tensor

from ...core.errors import InputError
from ...core.inputs.images import Preparation
from ...core.inputs.intake import AnyPreparation
from ...core.sources.source import Source
from ...core.sources.survey import Survey
from ..data.descriptor import describe_view
from ..data.inspection import Seen
from ..data.loading import Loaded
from ..data.training_set import TrainingSet
from ..engine.estimator import Clusterer, Start
from ..engine.frozen_features import embed
from ..networks.encoder_files import DEFAULT_NAME
from ..networks.pretrained import PretrainedEncoder
from .encoder_choice import suits_scratch

SCRATCH = "cae"
SMALLEST_DEFAULT_SIDE = 16  # three strided layers leave too little of less
MAX_IMAGES_PRETRAINED = 8_000  # half an hour on one core


@dataclass(repr=False, eq=False, kw_only=True)
class FrozenViews(Clusterer):
    """The training set holds a frozen view's features in place of its pixels."""

    encoder: str | None = None  # "cae", a Hugging Face name or a folder

    def _fit(self, start: Start) -> None:
        images = {name: seen for name, seen in start.seen.items() if isinstance(seen, Survey)}
        if not images and self.encoder not in (None, SCRATCH):
            raise InputError(
                f"{self.encoder} encodes images, and the data is vectors. Leave out --encoder."
            )
        self._names, self._frozen = list(start.seen), dict[str, PretrainedEncoder]()
        for view, seen in images.items():
            name, reason = self.encoder, "as asked"
            if name is None:
                from_scratch, reason = suits_scratch(seen)
                name = SCRATCH if from_scratch else DEFAULT_NAME
            title = "Encoder" if len(start.seen) == 1 else f"Encoder of {view}"
            kind = "trained from scratch" if name == SCRATCH else "pretrained"
            start.progress.say(f"{title}: {name}, {kind} ({reason}).")
            if name != SCRATCH:
                encoder = PretrainedEncoder.load(name, self.size, seen.channels)
                if encoder.remark:
                    start.progress.say(encoder.remark)
                self._frozen[view] = encoder.to(start.device)
        super()._fit(start)
        for encoder in self._frozen.values():
            self.model_.settings["encoder"] = encoder.config["name"]  # not a path of this machine

    def _preparation(self, name: str, seen: Seen) -> AnyPreparation:
        if name in self._frozen and isinstance(seen, Survey):
            side = self._frozen[name].config["side"]
            return seen.preparation(side, self.crop, square=True, trim=True)
        return super()._preparation(name, seen)

    def _load(self, name: str, preparation: AnyPreparation, column: Source, start: Start) -> Loaded:
        if name in self._frozen and isinstance(preparation, Preparation):
            return embed(column, preparation, self._frozen[name], self._folder, start.progress)
        return super()._load(name, preparation, column, start)

    def _centred_encoders(self, data: TrainingSet, rows: Tensor) -> dict[int, PretrainedEncoder]:
        encoders = {self._names.index(name): one for name, one in self._frozen.items()}
        for view, encoder in encoders.items():
            encoder.centre.copy_(data.views[view][rows[data.present[rows, view]]].mean(0))
        return encoders

    @staticmethod
    def _looks(data: TrainingSet, view: int, frozen: dict[int, PretrainedEncoder]) -> Tensor:
        """Each sample's descriptor, or 0 if it lacks the view. A frozen encoder's codes are one."""
        own = (
            frozen[view].centred(data.values(view)) if view in frozen else describe_view(data, view)
        )
        return data.spread_out(own, view)

    def _side(self, seen: Survey) -> int:
        return self.size or max(super()._side(seen), SMALLEST_DEFAULT_SIDE)

    def _default_limit(self) -> int:
        return MAX_IMAGES_PRETRAINED if self._frozen else super()._default_limit()
