"""manifest.json: what a model folder holds and how to feed it."""

import hashlib
import json
import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError, ModelError
from ..inputs.graphs import GraphPreparation
from ..inputs.intake import AnyPreparation, Intake
from ..inputs.reading import NOTHING_STATED, Stated
from ..stored import added_later

FORMAT_VERSION = 4  # the newest that this release reads. Add a field with `added_later`.

USUAL_OUTLIERS = "usual_outliers"  # among the settings: the share to expect of new images

_SINCE_FORMAT_3 = {"reading", "trim", "columns"}  # of a preparation
_SINCE_FORMAT_4 = {"background", "refused_peak", "profiles"}  # of that, or of its `reading`

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]  # never a path out of the folder
Precision = Literal["fp32", "fp16", "int8"]


class View(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    preparation: AnyPreparation = Field(discriminator="kind")
    encoder: dict[str, Any]  # the configs from which `export` rebuilds the torch modules
    head: dict[str, Any]
    embedding_size: int = Field(gt=0)
    graph: FileName
    centroids: FileName
    weights: FileName


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int
    model_id: str  # follows the weights; naming and exporting again keep it
    method: str
    settings: dict[str, Any]
    seed: int
    n_clusters: int = Field(gt=0)
    names: list[str]  # one a cluster, "" while it has none
    cluster_sizes: list[int]  # in the training set
    outlier_threshold: float = 1.0
    precision: Precision = "fp32"
    one_image_a_call: bool = False  # the graph scales by its batch, which must not move a label
    views: list[View] = Field(min_length=1)
    checksums: dict[FileName, str]  # SHA-256
    # For each view with a frozen encoder, by name: the part of its graph after `features`.
    heads: dict[str, FileName] = added_later({})
    spreading: FileName | None = added_later(None)  # of a graph's features
    tree: FileName | None = added_later(None)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not len(self.names) == len(self.cluster_sizes) == self.n_clusters:
            raise ValueError("names and cluster_sizes need one entry a cluster")
        if len({view.name for view in self.views}) < len(self.views):
            raise ValueError("two views have one name")
        if isinstance(self.views[0].preparation, GraphPreparation) != bool(self.spreading):
            raise ValueError("a model of a graph needs its spreading, and no other has one")
        files = [name for one in self.views for name in (one.graph, one.centroids, one.weights)]
        files += filter(None, [*self.heads.values(), self.spreading, self.tree])
        if set(files) - self.checksums.keys():
            raise ValueError("a file has no checksum")
        return self

    @property
    def revision(self) -> str:
        """Changes whenever a reply could: with the weights, the precision or a name."""
        return checksum(self.to_bytes())[:16]

    @property
    def groups(self) -> list[int]:
        return groups_of(self.names)

    def intake(self, stated: Stated = NOTHING_STATED) -> Intake:
        return Intake({view.name: view.preparation.with_stated(stated) for view in self.views})

    def with_outlier_threshold(self, threshold: float | None) -> Self:
        if threshold is None:
            return self
        if not math.isfinite(threshold):
            raise InputError(f"The outlier threshold cannot be {threshold}. Give a number.")
        return self.model_copy(update={"outlier_threshold": float(threshold)})

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"

    @classmethod
    def from_bytes(cls, content: bytes, origin: object) -> Self:
        try:
            fields = json.loads(content)
            version = fields.get("format_version") if isinstance(fields, dict) else None
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise ModelError(
                    f"{origin} has model format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade dcspc."
                )
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()
        except ValueError:
            cause = "not valid JSON"
        raise ModelError(
            f"{origin} is damaged ({cause}). Restore the folder, or train anew elsewhere."
        )


def groups_of(names: list[str]) -> list[int]:
    """For each cluster, the first one with its name. Clusters that share a name act as one."""
    return [names.index(name) if name else own for own, name in enumerate(names)]


def oldest_format_for(views: list[View], files: Iterable[str]) -> int:
    """So that an older release goes on reading all that it can serve."""
    own = {name for one in views for name in (one.graph, one.centroids, one.weights)}
    is_plain = all(view.head["kernel"] in ("student", "softmax") for view in views)
    preparations = [view.preparation.model_dump() for view in views]
    fields = {name for one in preparations for name in (*one, *one.get("reading", ()))}
    if fields & _SINCE_FORMAT_4:
        return 4
    if set(files) - own or not is_plain or fields & _SINCE_FORMAT_3:
        return 3
    return 1 if [view.preparation.kind for view in views] == ["image"] else 2


def id_of_model(views: list[View], checksums: dict[str, str]) -> str:
    identity = "".join(checksums[view.weights] + view.model_dump_json() for view in views)
    return checksum(identity.encode())[:16]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
