"""What a method hands back for each view."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from ..clustering.centroids import assign_leaving_none_empty
from ..data.training_set import TrainingSet
from ..networks.encoder import Encoder
from ..networks.head import Head


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    head: Head
    codes: Tensor  # of the training samples that have the view, so that nothing encodes them again
    looks: Tensor | None = None  # their descriptors, if the method has made them

    @classmethod
    def around(cls, centroids: Tensor, encoder: Encoder, data: TrainingSet, view: int = 0) -> Self:
        """With a Student-t head, and one centroid a cluster."""
        codes, centroids = encoder.encode(data, view), centroids.detach().clone()
        if len(data.views) == 1:  # one of several views need not tell every cluster apart
            assign_leaving_none_empty(codes, centroids)
        head = Head.of(centroids)
        head.calibrate_outliers(codes)
        return cls(encoder, head, codes)
