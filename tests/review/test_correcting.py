import csv
import json

import numpy as np
import pytest

from dcspc.cli.main import app
from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.export import train_model
from dcspc.review import Review
from dcspc.serve import Labeler, label_to_files


def edited(table, changes, separator=","):
    with table.open(newline="") as file:
        rows = [row | changes.get(row["id"], {}) for row in csv.DictReader(file)]
    with table.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows[::-1])


def dcspc(*words):
    app(list(map(str, words)), standalone_mode=False)


def test_the_commands(named, folder, tmp_path, capfd):
    label_to_files(Labeler(named), folder, table := tmp_path / "labels.csv")
    edited(table, {"0/000.png": {"name": "=odd"}, "4/001.png": {"name": "Seven "}}, ";")
    dcspc("correct", named, table, folder)
    assert "Took 2 answers" in capfd.readouterr().err
    assert Labeler(named).label([folder / "0/000.png", folder / "4/001.png"]).name == [
        "=odd",
        "seven",
    ]
    dcspc("correct", named, tmp_path / "model.run/labels.csv")
    assert "no new answer" in capfd.readouterr().err
    dcspc("answers", named, "-o", tmp_path / "answers.csv")
    assert sorted((tmp_path / "answers.csv").read_text().split()) == [
        "0/000.png,'=odd",
        "4/001.png,seven",
        "id,name",
    ]
    dcspc("answers", named, "--undo")
    assert Labeler(named).label(folder / "0/000.png").name == ["zero"]
    dcspc("correct", named, tmp_path / "answers.csv")
    assert Labeler(named).label(folder / "0/000.png").name == ["=odd"]


def test_an_old_table_undoes_no_later_work(named, images, tmp_path):
    label_to_files(Labeler(named), images, table := tmp_path / "labels.csv")
    name_clusters(named, {0: "renamed"})
    review = Review(named, images)
    review.answer({0: "later"})
    review.merge(1, 2)
    review.save()
    edited(table, {"1": {"name": "edit"}})
    assert review.correct(table).answers == 1
    assert review.answers() == {"0": "later", "1": "edit"}
    review.answer({1: "later"})
    assert review.correct(table).answers == 0


def test_a_table_of_another_pile_is_not_taken_for_the_last(named, images, tmp_path):
    np.save(tmp_path / "last.npy", images)
    Review(named, tmp_path / "last.npy")
    label_to_files(Labeler(named), images[::-1], table := tmp_path / "labels.csv")
    edited(table, {"0": {"name": "edit"}})
    with pytest.raises(InputError, match="not seem to be of the last pile"):
        Review(named).correct(table)


def test_edits_to_a_table_are_no_audit(named, images, tmp_path):
    ids = Review(named, images).next(10, audit=True)
    label_to_files(Labeler(named), images, table := tmp_path / "labels.csv")
    edited(table, {ids[0]: {"name": "edit"}})
    review = Review(named, images)
    review.correct(table)
    assert review.estimate() is None
    review.accept(ids[1:])
    assert review.estimate().audited == 9


def test_a_row_whose_cluster_was_edited_too_is_an_answer(named, images, expected, tmp_path):
    label_to_files(labeler := Labeler(named), images, table := tmp_path / "labels.csv")
    other = (expected.cluster[0] + 1) % 3
    edited(table, {"0": {"name": (name := labeler.manifest.names[other]), "cluster": other}})
    review = Review(named, images)
    review.correct(table)
    assert review.answers() == {"0": name}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_other_forms_of_table(named, images, tmp_path, suffix):
    frame = Labeler(named).label(images).to_pandas()
    frame.loc[3, "name"] = "edit"
    frame.to_parquet(tmp_path / "labels.parquet")
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    review = Review(named, images)
    review.correct(tmp_path / f"labels.{suffix}")
    assert review.answers() == {"3": "edit"}


def test_a_bad_line_is_named_and_no_other_is_taken(review, tmp_path):
    (table := tmp_path / "examples.csv").write_text("id,name\n0,a\n9999,b\n")
    with pytest.raises(InputError, match=r"line 3: .*no id '9999'"):
        review.correct(table)
    assert not review.answers()


def test_training_obeys_every_example(quick, images, tmp_path):
    names = np.random.default_rng(0).choice(["a", "b", "c"], 100).tolist()
    estimator = quick(examples=dict(enumerate(names)))
    assert train_model(estimator, images, tmp_path / "model").manifest.n_clusters == 3
    assert Labeler(tmp_path / "model").label(images[:100]).name == names
    assert "100 of 100 examples" in str(estimator.quality_)
    review = Review(tmp_path / "model", images)
    assert review.is_saved
    review.answer(dict.fromkeys(range(100, 200), "a"))
    assert review.save().settings["answers"] == 200
    assert review.labels().name[:100] == names


def test_examples_count_though_the_old_model_cannot_read_the_data(named, quick, digits):
    estimator = quick(examples={0: "zero", 1: "four"})
    trained = train_model(estimator, digits[0].reshape(-1, 64), named, replace=True)
    assert {"zero", "four"} <= set(trained.manifest.names)


def test_corrections_as_examples_leave_the_named_clusters(named, quick, images, truth):
    examples = {0: "seven", 1: "zero", 2: "four"}
    for change in ({}, {1: "seven"}):
        examples |= change
        train_model(quick(examples=examples), images, named, replace=True)
        names = Labeler(named).label(images).name
        assert names[:3] == list(examples.values())
        assert np.mean(names == truth) > 0.97
