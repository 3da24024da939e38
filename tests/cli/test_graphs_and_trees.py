import csv

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from dcspc.cli.main import app
from dcspc.core.annotations.scores import score
from dcspc.core.sources.reader import open_data
from dcspc.export import export_model, train_model
from dcspc.review import Review
from dcspc.review.app.pictures import Pictures
from dcspc.serve import Labeler


def test_tables_of_a_graph_from_training_to_a_cut(graph, tmp_path, monkeypatch):
    def run(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    (arrays, classes), ids = graph, np.array([f"paper-{row}" for row in range(300)])
    nodes = pd.DataFrame(arrays["features"], pd.Index(ids, name="id")).add_prefix("word")
    nodes.to_csv("nodes.csv")
    pd.DataFrame(ids[arrays["edges0"]], columns=["source", "target"]).to_csv("cites.csv")
    data = ["nodes.csv", "--edges", "cites.csv"]

    assert "with a weight of" in run("train", *data, "-k", 3, "-o", "model")
    assert "nodes.csv --edges " in (tmp_path / "model.run" / "report.html").read_text()
    assert "edges0: weight" in run("info", "model")
    run("label", "model", *data, "-o", "labels.csv", "--sort-into", "sorted")
    with open("labels.csv") as table:
        rows = list(csv.DictReader(table))
    assert [row["id"] for row in rows] == ids.tolist()
    assert score(classes, [row["cluster"] for row in rows]).acc > 0.97
    assert len(list(tmp_path.glob("sorted/*/*.npy"))) == 300

    review = Review("model")
    review.answer({"paper-0": "zero", "paper-1": "one", "paper-3": "one"})
    review.save()
    # The answers outlive a retraining on more edges, and on rows in another order.
    nodes.reset_index()[::-1].to_csv("nodes.csv")
    with open("cites.csv", "a") as table:
        table.write("0,paper-0,paper-3\n")
    assert "learned 3 answers" in run("train", *data, "-k", 3, "-o", "model", "--replace")
    assert "Model: finer" in run("cut", "model", "-k", 5, "-o", "finer")
    labels = Labeler("finer").label({"features": "nodes.csv", "edges0": "cites.csv"})
    assert (labels.name[-1], labels.name[-4], len(set(labels.cluster))) == ("zero", "one", 5)


def test_answers_hold_once_edges_are_added_and_twins_stay_apart(quick, graph, tmp_path):
    arrays, model = graph[0] | {"features": graph[0]["features"].copy()}, tmp_path / "model"
    arrays["features"][4] = arrays["features"][3]
    export_model(quick("kmeans").fit(arrays["features"]), model)
    Review(model, arrays["features"]).answer({"0": "a", "1": "b"})
    train_model(quick(), arrays, model, replace=True)
    review = Review(model, arrays)
    review.answer({"3": "a"})
    assert review.answers() == {"0": "a", "1": "b", "3": "a"}
    pictures = Pictures(review.board().catalogue, open_data(arrays).index(), Labeler(model).intake)
    assert pictures.picture(3, "small") == pictures.picture(4, "small")
