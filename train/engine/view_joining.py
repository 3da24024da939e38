"""From what a method fitted for each view to views that act as one model."""

import numpy as np

from ...core.errors import TrainingError
from ...core.inputs.intake import Intake
from ...core.model.fusion import Arrays, fuse
from ..data.scaling import FeatureScaling
from ..data.training_set import TrainingSet
from ..networks.head import TYPICAL_SHARE, Head
from ..networks.view_model import ViewModel
from .representation import ViewCodes

BIAS_STEP, MOST_BIAS_STEPS = 0.2, 200


def join_views(
    intake: Intake, coded: list[ViewCodes], heads: list[Head], data: TrainingSet
) -> list[ViewModel]:
    parts = zip(intake.names, intake.preparations, coded, heads, strict=True)
    views = [ViewModel(name, how, one.encoder, head) for name, how, one, head in parts]
    for view, learned in zip(views, data.scalings, strict=True):
        if isinstance(view.scaling, FeatureScaling):
            view.scaling = learned
    count, present = heads[0].n_clusters, data.present.cpu().numpy()

    def outputs() -> Arrays:
        return fuse([v.head_outputs(c.codes) for v, c in zip(views, coded, strict=True)], present)

    # Averaging can outvote a cluster everywhere. It is favoured until it wins its best samples.
    for _ in range(MOST_BIAS_STEPS if len(views) > 1 else 1):
        fused = outputs()
        sizes = np.bincount(fused["cluster"], minlength=count)
        if sizes.all():
            break
        for view in views:
            view.head.bias[view.head.centroid_cluster == int(sizes.argmin())] += BIAS_STEP
    else:
        raise TrainingError(
            f"Only {np.count_nonzero(sizes)} of the {count} clusters have {intake.noun}: the "
            "encoder cannot tell more apart. Ask for fewer clusters or train for longer."
        )
    if len(views) > 1:  # or each view would add its own share of outliers
        for view in views:
            view.head.outlier_distance *= max(1, np.quantile(fused["outlier_score"], TYPICAL_SHARE))
    return views
