import csv

import numpy as np
import pytest

from dcspc.core.errors import InputError, ModelError
from dcspc.core.naming import name_clusters
from dcspc.export import train_model
from dcspc.serve import Labeler


def test_one_call_does_what_the_command_does(quick, folder, tmp_path, capsys):
    estimator, model = quick("sae"), tmp_path / "model"
    first = train_model(estimator, str(folder), str(model))
    rows = list(csv.DictReader(first.table.read_text().splitlines()))
    assert [int(row["cluster"]) for row in rows] == Labeler(model).label(folder).cluster.tolist()
    assert first.manifest.model_id in first.report.read_text()
    assert (first.matching, first.quality) == (None, estimator.quality_)
    assert (tmp_path / "model.run/checkpoints").exists()
    assert estimator.get_params() == quick("sae").get_params()
    assert not capsys.readouterr().err

    name_clusters(model, dict(enumerate("abc")))
    other = quick("kmeans")
    with pytest.raises(ModelError, match="already holds a model"):
        train_model(other, folder, model)
    with pytest.raises(InputError, match="no precision"):
        train_model(other, folder, model, precision="fp8", replace=True)
    assert not hasattr(other, "labels_")
    second = train_model(other, folder, model, replace=True, verbose=True)
    assert (second.matching.kept, second.manifest.names) == (3, [*"abc"])
    assert str(second) in capsys.readouterr().err


def test_the_summary_knows_the_names_that_carry_over(quick, digits, tmp_path):
    images, classes = digits
    examples = {int(np.flatnonzero(classes == 0)[0]): "zero"}
    first = train_model(quick(examples=examples), images, tmp_path / "model")
    unnamed = [at for at, name in enumerate(first.manifest.names) if not name]
    assert "Clusters with no name: {}, {}.".format(*unnamed) in str(first)
    name_clusters(tmp_path / "model", {unnamed[0]: "other"})
    second = train_model(quick(examples=examples), images, tmp_path / "model", replace=True)
    assert f"Clusters with no name: {unnamed[1]}." in str(second)
