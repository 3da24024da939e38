"""How good a clustering looks, judged without labels."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..clustering.separation import separation
from ..data.descriptor import Descriptor
from ..data.guidance import Guidance
from ..data.training_set import TrainingSet
from ..networks.view_model import TrainedModel
from .representation import ViewCodes

NO_STRUCTURE_BELOW, FAINT_BELOW, CLEAR_FROM = 0.22, 0.4, 0.65
USELESS_BELOW = 0.03
MOST_NAMED = 5
FEWEST_TO_JUDGE = 6  # different samples in a mean cluster


@dataclass(frozen=True)
class ViewQuality:
    samples: int
    missing: int
    agreement: float  # the share of its samples to which it alone gives the joint cluster
    separation: float  # a network can learn any labels by heart, and this is blind to that

    def __str__(self) -> str:
        verdict = " By itself it shows next to nothing of these clusters."
        return (
            f"{self.samples:,} samples, {self.missing:,} missing. Agreement {self.agreement:.1%}, "
            f"separation {self.separation:.2f}.{verdict * (self.separation < USELESS_BELOW)}"
        )


@dataclass(frozen=True)
class Quality:
    cluster_sizes: list[int]
    separation: float  # 1 if half of the data gives the same clusters, 0 if as well as noise does
    noun: str = "images"
    views: dict[str, ViewQuality] = field(default_factory=dict)  # if there are several
    guided: str = ""  # how well the examples and pairs are met
    cluster_separations: list[float] = field(default_factory=list)
    are_few: bool = False  # too few for halves to say much
    names: list[str] = field(default_factory=list)
    names_of_examples: list[str] = field(default_factory=list)

    @property
    def least_separated(self) -> list[int]:
        """The clusters to look at first."""
        order = np.argsort(self.cluster_separations, kind="stable")[:MOST_NAMED].tolist()
        bar = min(CLEAR_FROM, self.separation)
        return [one for one in order if self.cluster_separations[one] < bar]

    def renumbered(self, old_ids: list[int]) -> "Quality":
        sizes = [self.cluster_sizes[old] for old in old_ids]
        separations = [self.cluster_separations[old] for old in old_ids]
        names = [self.names[old] for old in old_ids]
        return replace(self, cluster_sizes=sizes, cluster_separations=separations, names=names)

    @property
    def has_structure(self) -> bool:
        return self.separation >= NO_STRUCTURE_BELOW

    @property
    def verdict(self) -> str:
        if not self.has_structure and self.are_few:
            verdict = f"The clusters have too few different {self.noun} to tell if they are real."
        elif not self.has_structure:
            verdict = "This fit finds no cluster structure at this k: do not trust its groups."
        elif self.separation < FAINT_BELOW:
            verdict = "The clusters are faint, and may be only shades of one kind."
        elif self.separation < CLEAR_FROM:
            verdict = "The clusters overlap, so expect mistakes."
        else:
            verdict = f"Either half of the {self.noun} alone gives much the same clusters."
        return f"Separation {self.separation:.2f} (0 is noise, 1 is perfect). {verdict}"

    def __str__(self) -> str:
        sizes, each = self.cluster_sizes, self.cluster_separations
        weakest = ", ".join(f"{one} ({each[one]:.2f})" for one in self.least_separated)
        advice = f"Look first at cluster {weakest}: each may mix kinds, or share one with another."
        unnamed = [str(cluster) for cluster, name in enumerate(self.names) if not name]
        unused = [name for name in self.names_of_examples if name not in self.names]
        lines = [
            f"{len(sizes)} clusters of {min(sizes):,} to {max(sizes):,} {self.noun}. "
            + self.verdict,
            advice if weakest and self.has_structure else "",
            *(f"View {name}: {view}" for name, view in self.views.items()),
            self.guided,
            f"Clusters with no name: {', '.join(unnamed)}."
            * bool(unnamed and self.names_of_examples),
            f"Names with no cluster: {', '.join(unused)}." * bool(unused),
        ]
        return "\n".join(filter(None, lines))


def judge(
    model: TrainedModel,
    coded: list[ViewCodes],
    data: TrainingSet,
    clusters: NDArray[np.int64],
    guidance: Guidance,
) -> Quality:
    """With several views, a cluster's separation is that in the view where it is clearest."""
    k, views, found, different = len(model.cluster_sizes), {}, [], 0
    for index, (view, one) in enumerate(zip(model.views, coded, strict=True)):
        joint = clusters[data.present[:, index].cpu().numpy()]
        looks = Descriptor().of_view(data, index) if one.looks is None else one.looks
        codes, firsts = np.unique(looks.cpu().numpy(), axis=0, return_index=True)  # copies agree
        found.append(separation(codes, joint[firsts], k))
        different = max(different, len(codes))
        views[view.name] = ViewQuality(
            samples=len(joint),
            missing=len(clusters) - len(joint),
            agreement=float(np.mean(view.head_outputs(one.codes)["cluster"] == joint)),
            separation=found[-1].overall,
        )
    best = np.max([one.of_clusters for one in found], 0)
    overall = found[0].overall if len(found) == 1 else float(best[clusters].mean())
    return Quality(
        model.cluster_sizes,
        overall,
        model.intake.noun,
        views if len(views) > 1 else {},
        guidance.outcome(clusters, model.names),
        best.tolist(),
        different < FEWEST_TO_JUDGE * k,
        list(model.names),
        list(guidance.names),
    )
