"""What the learner knows, in the form that a board works on."""

import numpy as np
from numpy.typing import NDArray

from ..core.answers.keys import KEY_BYTES, key_of
from ..core.model.manifest import groups_of
from .board.catalogue import Catalogue, Rows
from .board.forecast import Forecast
from .state import State

RANKED = 4  # classes of each sample


def catalogue_of(state: State) -> Catalogue:
    pile, first = state.pile, state.first
    keys = np.zeros((len(pile.ids), 2, KEY_BYTES), np.uint8)
    places = np.argsort(pile.row_of, kind="stable")[np.sum(pile.row_of < 0) :]
    joined = b"".join(one.content + one.pixels for copies in pile.copies for one in copies)
    keys[places] = np.frombuffer(joined, np.uint8).reshape(-1, 2, KEY_BYTES)
    facts = first.model_id, first.names, state.manifest.precision, pile.ids, pile.errors
    return Catalogue(
        key_of(ascii(facts).encode() + joined).hex(),
        first.model_id,
        first.names,
        pile.ids,
        pile.errors,
        pile.row_of,
        keys,
        state.subject.first_outputs["cluster"][: len(pile)],
        pile.codes,
        [view.embedding_size for view in state.manifest.views],
    )


def forecast_of(state: State, catalogue: Catalogue) -> Forecast:
    course, outputs = state.course, {n: one[: len(catalogue)] for n, one in state.outputs.items()}
    given = dict(zip(course.numbers, course.guess.names, strict=True))
    numbers = np.array([-1 if one is None else one for one in state.groups])
    follows_group = (
        numbers[outputs["cluster"]]
        == np.array(course.numbers)[course.guess.groups[: len(catalogue)]]
    )
    follows_group[[row for row in course.answers if row < len(catalogue)]] = True
    return Forecast(
        catalogue.key,
        state.book.checksum,
        state.on_disk().revision,
        state.is_saved,
        state.groups,
        [
            "" if given.get(int(one)) else name
            for one, name in zip(numbers, state.names, strict=True)
        ],
        *_ranked(outputs["cluster"], outputs["scores"], state.names),
        outputs["outlier_score"],
        follows_group,
    )


def _ranked(
    cluster: Rows, scores: NDArray[np.float32], names: list[str]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Clusters that share a name count once, with their scores added up."""
    classes, left, ranked, sums = np.array(groups_of(names)), scores, [], []
    for _ in range(min(RANKED, len(set(classes)))):
        is_own = classes == classes[cluster, None]
        ranked.append(cluster)
        sums.append((scores * is_own).sum(1).clip(max=1))
        left = np.where(is_own, -1, left)
        cluster = left.argmax(1)
    return np.stack(ranked, 1).astype(np.int32), np.stack(sums, 1)
