"""Model folders exactly as earlier releases wrote them, and the answers that those gave."""

import json
from pathlib import Path

import numpy as np
import pytest

from dcspc.export import export_model
from dcspc.serve import Labeler

RELEASED = Path(__file__).parents[1] / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


def of_every_kind(images, tiff):
    """What format 3 reads in another way."""
    one, other, third = images[:3]
    return [
        one.astype(np.uint16) * 16,
        other.astype(np.uint16) // 8,
        third / 255,
        np.dstack([one, other, third, 255 - one // 2]),
        np.dstack([one, other, third, third]) / 255,
        np.dstack([one, other, third, one * 0 + 255]).astype(np.uint16) * 16,
        tiff(images[:5], photometric="minisblack"),
        tiff(images[1:4], imagej=True, metadata={"axes": "CYX"}),
        tiff(third.astype(np.int16) * 16),
        tiff(np.dstack([one, other, third, one]), photometric="rgb", extrasamples=["unspecified"]),
        np.pad(one // 2 + 127, ((4, 4), (0, 0))),
    ]


def inputs_for(name, images, tiff, graph):
    features = images[:12].reshape(12, 64)
    return {
        "format-1-deep": of_every_kind(images, tiff),
        "format-2-vectors": features,
        "format-2-views": {"front": [*images[:11], None], "text": [None, *features[1:]]},
        "format-3-graph": graph[0],
    }.get(name, images[:12])


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_and_exports_as_it_did(name, images, tiff, graph, tmp_path):
    wanted, inputs = ANSWERS[name], inputs_for(name, images, tiff, graph)
    again = export_model(RELEASED / name, tmp_path / "again", inputs)
    assert (again.model_id, again.names[0]) == (wanted["model_id"], "first")
    assert name.startswith(f"format-{again.format_version}")
    manifest = Labeler(RELEASED / name).manifest
    assert manifest.revision == wanted["revision"]
    assert manifest.to_bytes() == (RELEASED / name / "manifest.json").read_bytes()
    for folder in (RELEASED / name, tmp_path / "again"):
        labels = Labeler(folder).label(inputs)
        assert labels.cluster.tolist() == wanted["cluster"]
        for column in wanted.keys() & {"confidence", "outlier_score"}:
            np.testing.assert_allclose(getattr(labels, column), wanted[column], atol=1e-3)
