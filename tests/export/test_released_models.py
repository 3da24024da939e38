"""Model folders exactly as earlier releases wrote them, and the answers that those gave."""

import json
from pathlib import Path

import numpy as np
import pytest

from dcspc.export import export_model
from dcspc.serve import Labeler

RELEASED = Path(__file__).parents[1] / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_and_exports_as_it_did(name, images, tmp_path):
    wanted = ANSWERS[name]
    again = export_model(RELEASED / name, tmp_path / "again", images[:20])
    assert (again.model_id, again.names[0], again.format_version) == (
        wanted["model_id"],
        "first",
        1,
    )
    assert Labeler(RELEASED / name).manifest.revision == wanted["revision"]
    for folder in (RELEASED / name, tmp_path / "again"):
        labels = Labeler(folder).label(images[:12])
        assert labels.cluster.tolist() == wanted["cluster"]
        np.testing.assert_allclose(labels.confidence, wanted["confidence"], atol=1e-3)
