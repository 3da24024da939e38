from dataclasses import replace

import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.train import AutoCluster, Recipe


@pytest.mark.parametrize(
    "bad",
    [
        {"pair_temperature": 0},
        {"pair_temperature": "0.2"},
        {"first_admitted": 7},
        {"partners": (30, 4)},
        {"partners": 10},
        {"contrastive": "no"},
        {"head": {"caution": 0.5}},
    ],
)
def test_a_bad_value_is_named_at_once(bad):
    with pytest.raises(InputError, match=f"{next(iter(bad))} cannot be"):
        Recipe(**bad)


def test_changes_are_shown_and_recorded_as_plain_values():
    assert repr(Recipe(code_size=np.int64(16))) == "Recipe(code_size=16)"
    recipe = Recipe(head=replace(Recipe.head, most_centroids=np.int64(2)))
    recorded = AutoCluster(recipe=recipe).recorded_settings()["recipe"]
    assert (list(recorded), type(recorded["head"]["most_centroids"])) == (["head"], int)
    assert "recipe" not in AutoCluster().recorded_settings()
