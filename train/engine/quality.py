"""How good a clustering looks, judged without labels."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..clustering.neighbours import nearest_neighbours
from ..data.descriptor import Descriptor
from ..data.guidance import Guidance
from ..data.training_set import TrainingSet
from ..networks.view_model import TrainedModel
from .representation import ViewCodes

NO_STRUCTURE_BELOW, CLEAR_FROM = 0.5, 0.9
USELESS_BELOW = 0.1


@dataclass(frozen=True)
class ViewQuality:
    samples: int
    missing: int
    agreement: float  # the share of its samples to which it alone gives the joint cluster
    separation: float  # a network can learn any labels by heart, and this is blind to that

    def __str__(self) -> str:
        verdict = " It says next to nothing about these clusters."
        return (
            f"{self.samples:,} samples, {self.missing:,} missing. Agreement {self.agreement:.1%}, "
            f"separation {self.separation:.2f}.{verdict * (self.separation < USELESS_BELOW)}"
        )


@dataclass(frozen=True)
class Quality:
    cluster_sizes: list[int]
    separation: float  # 1 if look-alikes always share a cluster, 0 if they do so only by chance
    noun: str = "images"
    views: dict[str, ViewQuality] = field(default_factory=dict)  # if there are several
    guided: str = ""  # how well the examples and pairs are met

    @property
    def has_structure(self) -> bool:
        return self.separation >= NO_STRUCTURE_BELOW

    def __str__(self) -> str:
        if not self.has_structure:
            verdict = "The data shows no cluster structure at this k: these groups are arbitrary."
        elif self.separation < CLEAR_FROM:
            verdict = f"The clusters overlap, so look at the doubtful {self.noun}."
        else:
            verdict = f"Look-alike {self.noun} nearly always share a cluster."
        sizes = self.cluster_sizes
        lines = [
            f"{len(sizes)} clusters of {min(sizes):,} to {max(sizes):,} {self.noun}. "
            f"Separation {self.separation:.2f} (0 is chance, 1 is perfect). {verdict}",
            *(f"View {name}: {view}" for name, view in self.views.items()),
            self.guided,
        ]
        return "\n".join(filter(None, lines))


def judge(
    model: TrainedModel,
    coded: list[ViewCodes],
    data: TrainingSet,
    clusters: NDArray[np.int64],
    guidance: Guidance,
) -> Quality:
    """With several views, the separation is that of the clearest."""
    views = {}
    for index, (view, one) in enumerate(zip(model.views, coded, strict=True)):
        joint = clusters[data.present[:, index].cpu().numpy()]
        looks = Descriptor().of_view(data, index) if one.looks is None else one.looks
        views[view.name] = ViewQuality(
            samples=len(joint),
            missing=len(clusters) - len(joint),
            agreement=float(np.mean(view.head_outputs(one.codes)["cluster"] == joint)),
            separation=separation(looks.cpu().numpy(), joint),
        )
    return Quality(
        model.cluster_sizes,
        max(view.separation for view in views.values()),
        model.intake.noun,
        views if len(views) > 1 else {},
        guidance.outcome(clusters, model.names),
    )


def separation(looks: NDArray[np.float32], clusters: NDArray[np.int64]) -> float:
    """How often neighbours in `looks`, which training has not shaped, share a cluster."""
    distinct = np.unique(looks, axis=0, return_index=True)[1]  # a copy always agrees
    looks, clusters = looks[distinct], clusters[distinct]
    shares = np.bincount(clusters) / len(clusters)
    chance = float(shares @ shares)
    if chance == 1:
        return 0.0
    neighbours = nearest_neighbours(looks, int(np.clip(len(looks) / len(shares) / 4, 1, 10)))
    agreement = float(np.mean(clusters[neighbours] == clusters[:, None]))
    return max(0.0, (agreement - chance) / (1 - chance))
