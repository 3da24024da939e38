"""The values that were tuned for `auto`. Layer sizes are not here: stored weights fix those."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

from pydantic import AfterValidator, Field, InstanceOf

from ..clustering.head_fitting import HeadRules
from ..data.augmentation import Distortion
from ..data.descriptor import Descriptor
from ..engine.settings import Share, checked

Number = TypeVar("Number")


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("Give the smaller one first")
    return bounds


Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Bounds = Annotated[tuple[Number, Number], AfterValidator(_ascending)]


class Schedule(NamedTuple):
    """What the user's settings say of one stage."""

    epochs: int
    batch_size: int
    later_epochs: int = 0


@dataclass(frozen=True, repr=False)
class Recipe:
    """What `AutoCluster(recipe=...)` takes. The source has each value's reason beside it."""

    # Choosing the encoder
    tiny_side: Count = 24  # a pretrained encoder sees nothing in less
    small_grey_side: Count = 48  # small grey images are seldom like what it was trained on
    one_ink: Share = 0.98  # of a drawing's contrast lies along one colour
    two_toned: Share = 0.75  # of its variance lies between its dark and light parts
    bare_paper: Share = 0.35  # of its frame is empty
    thickest_stroke: Share = 0.28  # of its side; a thicker shape is an object
    plenty_to_learn_from: Count = 5000  # small grey images; the pretrained one would take minutes
    tried_on: Annotated[int, Field(ge=60)] = 300  # images, where the case is not plain
    clear_lead: Share = 0.02  # in predictability; samples of one pile differ by about as much
    smallest_side: Count = 16  # three strided layers leave too little of less

    # Describing
    descriptor: InstanceOf[Descriptor] = field(default=Descriptor())
    many_near_copies: Share = 0.25  # then describing and training take one of each burst too
    view_neighbours: Count = 10  # enough to judge a view by, or to stand in for a missing one
    least_support: Positive = 4.0  # standard errors, so that a view of noise all but never passes
    noise_from: Share = 0.8  # of the neighbours' distance in shuffled columns; structure is nearer

    # Drawing neighbours together
    contrastive: bool = True  # without it, the graph is built on the descriptors alone
    code_size: Count = 32  # room for many clusters on a sphere, and quick to search
    steps_an_epoch: Count = 25  # so that the time does not grow with the pile
    pretrain_learning_rate: Positive = 3e-3  # the peak of one short cycle
    pair_temperature: Positive = 0.3  # mild, since some of a batch's others are of the same kind
    # Partners are log2(N / this) neighbours: in a small set, farther ones are of another kind.
    samples_a_partner: Count = 300
    partners: Bounds[Count] = (2, 8)  # the fewest and the most
    # As far as handwriting varies. Nothing is flipped, since that turns one sign into another.
    distortion: InstanceOf[Distortion] = field(
        default=Distortion(degrees=15, shift=0.1, zoom=0.2, shear=0.3)
    )
    most_swapped: Share = 0.2  # of a vector's features come from another sample,
    features_to_swap_all: Count = 500  # and at most D / this, since each of a few matters too much
    # Descriptors weigh N / this beside the codes: the network has seen a small set more often.
    even_weights_at: Count = 3000
    descriptor_weights: Bounds[Positive] = (0.5, 2.5)  # the least and the most

    # Grouping
    graph: bool = True  # without it, k-means on the codes
    steady: bool = True  # without it, the proposals come from the codes as they are
    # Weights beside the proposals' agreement. Each alone picks worse than that does.
    cleanness: Positive = 0.1  # of the cut; it follows rings and curves
    predictability: Positive = 0.3  # it prefers a rare kind to the half of a common one
    evenness: Positive = 0.2  # of the sizes; more would cut up a large kind
    shown_by_each_view: Positive = 4.0  # outweighs the rest, as views fail in different ways
    learned_cleanness: Positive = 0.5  # in its place for a network's codes, unless classes blend
    blended_above: Share = 0.028  # of the edges are cut. Digits have half that, and clothes more.
    # There a clean cut only shaves off splinters, so compactness weighs N / k / this. In a small
    # cluster, the network has fitted its codes to chance neighbours.
    members_a_weight: Count = 150
    rejoin_from: Positive = 2.0  # times as alike as another's halves; less also joins real kinds
    clean_split: Share = 0.1  # of a half's edges at most lead to the other

    # Estimating k
    largest_estimate: Count = 500  # it bounds the eigenvectors that are needed
    modularity_power: Positive = 6.0  # the widest gap is often between two or three coarse sorts
    chance_gap: Positive = 2.2  # a narrower one moves with the seed
    island_gap: Positive = 2.6  # a few islands win, unless there is a wider gap within them

    # Refining
    learning_rate: Positive = 2e-3  # below the first stage's, whose work it should keep
    first_admitted: Share = 0.7  # of each cluster, the surest, since the rest hold the mistakes
    last_admitted: Share = 0.95  # the least sure are never taught
    strangeness: Positive = 0.8  # a typical image's most; about a cluster's radius, so both count

    tether: Positive = 0.1  # of a centroid to its members, which outlier scores are measured from
    head: InstanceOf[HeadRules] = field(
        default=HeadRules(
            most_centroids=6,  # a cluster: enough to cover a long thin one
            images_a_centroid=20,  # fewer would place it by chance
            fewest_to_a_centroid=12,  # or a few strays would earn one, and stop being outliers
            temperature=0.2,  # while refining; unit codes are at most 4 apart, squared
            caution=0.9,  # neighbours err together, so their agreement overstates a label's chance
        )
    )

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(Recipe, include_extras=True).items():
            object.__setattr__(self, name, checked(name, hint, getattr(self, name), strict=True))

    def __repr__(self) -> str:
        return f"Recipe({', '.join(f'{name}={getattr(self, name)!r}' for name in self.changes())})"

    def changes(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        usual = asdict(Recipe())
        return {name: value for name, value in asdict(self).items() if value != usual[name]}
