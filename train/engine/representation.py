"""What a method has made of the samples, before or after it knows their groups."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor

from ..data.training_set import TrainingSet
from ..networks.autoencoder import Autoencoder
from ..networks.encoder import Encoder
from ..networks.head import Head
from ..networks.kinds import network_from
from ..networks.pretrained import PretrainedEncoder
from .runner import built
from .tensor_files import Contents, nested, under


@dataclass(frozen=True)
class ViewCodes:
    network: Encoder | Autoencoder
    codes: Tensor  # of all the samples that have the view
    looks: Tensor | None = None  # their descriptors, if the method has made them
    head: Head | None = None  # if the network was trained towards one

    @property
    def encoder(self) -> Encoder:
        return self.network.encoder if isinstance(self.network, Autoencoder) else self.network


@dataclass(frozen=True)
class Representation:
    views: list[ViewCodes]
    present: Tensor  # (N, V)
    rows: Tensor  # the samples that are put into groups
    points: Tensor  # one for each of `rows`: where the groups are looked for
    useful: list[int] = field(default_factory=list)  # views whose descriptors `points` begin with
    near_copies: Tensor | None = None  # for each of `rows`, the place of the first of its burst

    @classmethod
    def of_one(cls, network: Encoder | Autoencoder, data: TrainingSet) -> Self:
        """One view, with every sample grouped by its code."""
        codes, rows = network.encode(data), torch.arange(len(data), device=data.device)
        return cls([ViewCodes(network, codes)], data.present, rows, codes)

    @property
    def autoencoders(self) -> list[Autoencoder]:
        return [view.network for view in self.views if isinstance(view.network, Autoencoder)]

    @property
    def heads(self) -> list[Head | None]:
        """Copies of those that the networks were trained towards."""
        return [deepcopy(view.head) for view in self.views]

    @property
    def can_learn(self) -> bool:
        return not all(isinstance(view.network, PretrainedEncoder) for view in self.views)

    def members(self, view: int) -> tuple[Tensor, Tensor]:
        """Which of `rows` have the view, and where those are among its codes."""
        has = self.present[self.rows, view]
        return has, (self.present[:, view].cumsum(0) - 1)[self.rows[has]]

    def encoded_again(self, data: TrainingSet) -> Self:
        """After its networks have been trained further."""
        views = enumerate(self.views)
        return replace(self, views=[replace(v, codes=v.network.encode(data, i)) for i, v in views])

    def with_heads(self, heads: list[Head]) -> Self:
        views = zip(self.views, heads, strict=True)
        return replace(self, views=[replace(view, head=head) for view, head in views])

    def to_contents(self) -> Contents:
        tensors, configs = {"present": self.present, "rows": self.rows, "points": self.points}, []
        tensors |= {} if self.near_copies is None else {"near_copies": self.near_copies}
        for index, view in enumerate(self.views):
            network, head = view.network, view.head
            weights = network.state_dict()
            if isinstance(network, PretrainedEncoder):  # only its centre is this fit's
                weights = {"centre": network.centre}
            own = {"codes": view.codes} | ({} if view.looks is None else {"looks": view.looks})
            own |= nested("network", weights)
            own |= nested("head", head.state_dict() if head else {})
            tensors |= nested(str(index), own)
            configs.append({"network": network.config, "head": head and head.config})
        facts = {"views": configs, "useful": self.useful}
        return Contents(tensors, facts)

    @classmethod
    def from_contents(cls, contents: Contents, frozen: Mapping[int, Encoder]) -> Self:
        tensors, facts = contents
        views = [
            _view_from(under(str(index), tensors), configs, frozen.get(index))
            for index, configs in enumerate(facts["views"])
        ]
        whole = tensors["present"], tensors["rows"], tensors["points"]
        return cls(views, *whole, facts["useful"], tensors.get("near_copies"))


def _view_from(
    tensors: dict[str, Tensor], configs: dict[str, Any], frozen: Encoder | None
) -> ViewCodes:
    device = tensors["codes"].device
    network = frozen or built(lambda: network_from(configs["network"]), device, seed=0).eval()
    network.load_state_dict(under("network", tensors), strict=not frozen)
    head = configs["head"] and Head(**configs["head"]).to(device)
    if head:
        head.load_state_dict(under("head", tensors))
    return ViewCodes(network, tensors["codes"], tensors.get("looks"), head)
