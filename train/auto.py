"""The default method: DCSPC's model, started from groups found in a neighbour graph."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from ..core.progress import Progress
from ..core.survey import Survey
from .compact_encoder import CompactEncoder
from .contrastive import train_on_neighbours
from .descriptor import describe
from .embedding import embed
from .encoder_choice import suits_scratch
from .estimator import Clusterer, Fitted, Start
from .grouping import estimate_k, group
from .neighbours import nearest_neighbours
from .pretrained import DEFAULT_NAME, PretrainedEncoder
from .refining import finish_head, place_centroids, refine
from .runner import Run

SCRATCH = "cae"
SMALLEST_DEFAULT_SIDE = 16  # three strided layers leave too little of less
MAX_IMAGES_PRETRAINED = 8_000  # half an hour on one core
CODE_SIZE = 32


@dataclass(repr=False, eq=False, kw_only=True)
class AutoCluster(Clusterer):
    """Chooses its encoder from the images, and estimates k if none is given."""

    method: ClassVar[str] = "auto"

    encoder: str | None = None  # "cae", a Hugging Face name or a folder
    pretrain_epochs: PositiveInt = 16  # here an epoch is 25 batches, whatever the set's size
    epochs: NonNegativeInt = 12
    batch_size: Annotated[int, Field(ge=4)] = 256

    def _fit(self, start: Start) -> None:
        name, progress = self._choose_encoder(start.seen, start.progress), start.progress
        if name == SCRATCH:
            super()._fit(start)
            return
        encoder = PretrainedEncoder.load(name, self.size).to(start.device)
        preparation = start.seen.preparation(encoder.config["side"], self.crop, square=True)
        source = self._sample(start, MAX_IMAGES_PRETRAINED)
        features, errors = embed(source, preparation, encoder, self._folder, progress)
        self._check_reading(source, errors, preparation, progress)
        rows = self._distinct(features.cpu().numpy())
        encoder.centre.copy_(features[rows].mean(0))
        codes = encoder.centred(features)
        distinct = codes[rows]
        groups, sureness = self._group(distinct, distinct, start.seed, progress)
        head = place_centroids(distinct, groups, start.seed)
        finish_head(head, distinct, groups, sureness)
        self._finish(Fitted(encoder, head, codes, codes), preparation, source, errors, start)
        self.model_.settings["encoder"] = encoder.config["name"]  # not a path of this machine

    def _train(self, run: Run) -> Fitted:
        everything = run.data
        distinct = self._distinct(everything.views[0].cpu().numpy())
        run.data = everything.subset(distinct)  # copies would be each other's only neighbours
        count, height, width, channels = run.data.views[0].shape

        all_looks = describe(everything.views[0])
        looks = all_looks[distinct]
        # In a small set, the farther neighbours are soon of another kind.
        reach = int(np.clip(round(np.log2(count / 300)), 2, 8))
        partners = torch.from_numpy(nearest_neighbours(looks.cpu().numpy(), reach)).to(looks.device)
        encoder = run.build(lambda: CompactEncoder(height, width, channels, CODE_SIZE))
        train_on_neighbours(
            run, encoder, partners, self.pretrain_epochs, self.batch_size, self.epochs
        )

        codes = encoder.encode(run.data)
        # The network has seen a small set many times over, so it counts for more there.
        both = torch.cat([float(np.clip(count / 3000, 0.5, 2.5)) * looks, codes], 1)
        groups, sureness = self._group(both, codes, run.seed, run.progress)
        head = place_centroids(codes, groups, run.seed)
        refine(run, encoder, head, groups, sureness, self.epochs, self.batch_size)

        codes = encoder.encode(everything)
        codes[:, -1] = encoder.learn_usual_look(everything, distinct)
        finish_head(head, codes[distinct], groups, sureness)
        return Fitted(encoder, head, codes, all_looks)

    def _group(
        self, codes: Tensor, learned: Tensor, seed: int, progress: Progress
    ) -> tuple[Tensor, Tensor]:
        """Each image's group, and the share of its neighbourhood that is in that group too."""
        k, points = self.n_clusters, codes.cpu().numpy()
        if k is None:
            k, *others = self.k_candidates_ = estimate_k(points, seed)[:4]
            runners_up = f" Runners-up: {', '.join(map(str, others))}." if others else ""
            progress.say(f"Estimated k = {k}.{runners_up} Give -k to choose another.")
        groups, graph = group(points, learned.cpu().numpy(), k, seed)
        self._check_count(int(groups.max()) + 1, "images that the encoder can tell apart")
        sureness = graph.votes(groups)[np.arange(len(groups)), groups]
        return torch.from_numpy(groups).to(codes.device), torch.from_numpy(sureness).to(codes)

    def _choose_encoder(self, seen: Survey, progress: Progress) -> str:
        name, reason = self.encoder, "as asked"
        if name is None:
            from_scratch, reason = suits_scratch(seen)
            name = SCRATCH if from_scratch else DEFAULT_NAME
        kind = "trained from scratch" if name == SCRATCH else "pretrained"
        progress.say(f"Encoder: {name}, {kind} ({reason}).")
        return name

    def _side(self, seen: Survey) -> int:
        return self.size or max(super()._side(seen), SMALLEST_DEFAULT_SIDE)
