import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dcspc.core.answers.answers_file import AnswersFile
from dcspc.core.answers.book import Book
from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.export import train_model
from dcspc.review import Review
from dcspc.serve import Labeler
from dcspc.train import AutoCluster

WRITER = """
import itertools, sys
from dcspc.core.answers.answers_file import AnswersFile
from dcspc.core.answers.keys import Picture
from dcspc.core.answers.steps import Mark, Step
for number in itertools.count():
    key = f"{sys.argv[2]} {number}"
    marks = [Mark(Picture(key.encode(), key.encode(), key), "a")]
    AnswersFile(sys.argv[1]).add(Step("answer", "", marks), {})
    print(key, flush=True)
"""


@pytest.fixture
def pile(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "pile")


def test_two_writers_that_are_killed_lose_nothing(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "model"]
    writers = [subprocess.Popen([*command, one], stdout=subprocess.PIPE, text=True) for one in "xy"]
    returned = set()
    for writer in writers:
        returned |= {writer.stdout.readline().strip() for _ in range(10)}
    for writer in writers:
        writer.kill()
        returned |= set(writer.communicate()[0].splitlines())
    assert returned <= {one.picture.id for one in Book(AnswersFile(tmp_path / "model")).answers()}


def test_two_reviews_see_each_other(review, own_model, images):
    other = Review(own_model, images[:100])
    review.answer({0: "a", 200: "far"})
    other.answer({1: "b", 0: "c"})
    review.save()
    other.answer({2: "d"})
    other.save()
    names = Labeler(own_model).label(images).name
    assert [*names[:3], names[200]] == ["c", "b", "d", "far"]


def test_undo_and_redo(review):
    review.answer({0: "a"})
    review.answer({0: "A", 1: "b"})
    review.answer({0: None})
    assert review.answers() == {"1": "b"}
    assert [review.undo(), review.undo(), review.redo()] == ["answer"] * 3
    assert review.answers() == {"0": "a", "1": "b"}
    review.answer({2: "c"})
    assert review.redo() is None


def test_an_answer_covers_copies_and_follows_its_picture(own_model, pile, tmp_path):
    Image.open(pile / "0/000.png").save(pile / "copy.bmp")
    review = Review(own_model, pile)
    with pytest.raises(InputError, match="the same picture"):
        review.answer({"0/000.png": "a", "copy.bmp": "b"})
    review.answer({"0/000.png": "a", "4/001.png": "b"})
    review.answer({"copy.bmp": "c"})
    (pile / "4/001.png").rename(pile / "moved.png")
    Image.open(pile / "0/000.png").save(pile / "0/000.png", compress_level=0)
    shutil.rmtree(tmp_path / "model.run")
    assert Review(own_model).answers() == {"0/000.png": "c", "copy.bmp": "c", "moved.png": "b"}


def test_only_what_is_new_is_encoded(own_model, pile, monkeypatch):
    Review(own_model, pile / "0")
    counts, label = [], Labeler.label_prepared
    monkeypatch.setattr(
        Labeler, "label_prepared", lambda *given: counts.append(len(given[1])) or label(*given)
    )
    Review(own_model, [pile / "0", pile / "4"])
    assert len(Review(own_model).labels()) == 178 + 181
    assert sum(counts) == 181


def test_a_pile_without_a_path_is_not_mistaken_for_the_one_before(own_model, pile, images):
    Review(own_model, pile)
    Review(own_model, images)
    with pytest.raises(InputError, match="Give it as DATA"):
        Review(own_model)


def test_answers_and_unsaved_names_outlive_another_encoder(own_model, pile, tiny_encoder):
    review, answers = Review(own_model, pile), {"0/000.png": "odd", "4/001.png": "odder"}
    review.name(1, "typed")
    review.answer(answers)
    estimator = AutoCluster(3, encoder=tiny_encoder, max_images=200)
    assert "typed" in train_model(estimator, pile, own_model, replace=True).manifest.names
    labels, review = Labeler(own_model).label(pile), Review(own_model)
    assert answers.items() <= set(zip(labels.id, labels.name, strict=True))
    assert review.answers() == answers
    assert review.is_saved


def test_naming_a_saved_class_takes_its_answers_along(review, own_model, images):
    review.answer(dict(zip(review.next(3), "abc", strict=True)))
    before, names = review.answers(), review.save().names
    name_clusters(own_model, {names.index("a"): "b", names.index("b"): "a"})
    assert review.answers() == {one: "bac"["abc".index(name)] for one, name in before.items()}
    assert review.labels().name == Labeler(own_model).label(images).name
    assert review.is_saved


def test_names_that_are_given_during_a_review_are_not_lost(review, own_model):
    name_clusters(own_model, {0: "before"})
    assert review.save().names[0] == "before"
    review.answer({0: "odd"})
    name_clusters(own_model, {1: "during"})
    assert review.save().names[:2] == ["before", "during"]


def test_folder_names_show_the_misfiled(own_model, pile):
    (pile / "0/000.png").rename(pile / "7/000.png")
    shutil.copy(pile / "4/001.png", pile / "7/both.png")
    review = Review(own_model, pile)
    review.answer_from_folders()
    assert ("7/000.png", "7", "0") in [one[:3] for one in review.mistakes(3)]
    assert len(review.answers()) == 537


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 2", "Upgrade dcspc"), ("application_id = 1", "not a file of answers")],
)
def test_a_file_that_cannot_be_used_is_left_alone(review, own_model, images, change, message):
    review.answer({0: "a"})
    with closing(sqlite3.connect(path := AnswersFile(own_model).path)) as file:
        file.execute(f"PRAGMA {change}")
    content = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Review(own_model, images)
    assert path.read_bytes() == content


def test_the_model_holds_no_file_name(own_model, pile):
    review = Review(own_model, pile)
    review.answer({"0/000.png": "a"})
    review.save()
    assert not any(b"000.png" in one.read_bytes() for one in own_model.iterdir())
    assert np.load(own_model / "centroids.npz")["cluster"].max() < 4


def test_naming_never_parts_an_image_from_its_answer(named, images, expected):
    review, cluster = Review(named, images), int(expected.cluster[0])
    review.answer({0: "zero"})
    review.save()
    for name in ("", "four"):
        with pytest.raises(InputError, match="nothing was changed"):
            name_clusters(named, {cluster: name})
    review.answer({0: "seven"})
    name_clusters(named, {int(expected.cluster[2]): "only a hint"})
    assert review.answers() == {"0": "seven"}


def test_names_survive_a_save_elsewhere_and_an_unsaved_merge(review, own_model, tmp_path):
    review.name(2, "typed")
    review.save(tmp_path / "other")
    review.merge(0, 1)
    name_clusters(own_model, {1: "merged"})
    assert review.save().names == ["merged", "typed"]


def test_retraining_follows_an_answer_that_was_given_to_a_copy(own_model, pile, quick, tmp_path):
    Image.open(pile / "0/000.png").save(tmp_path / "copy.bmp")
    Review(own_model, pile).answer({"0/000.png": "old"})
    Review(own_model, tmp_path / "copy.bmp").answer({"copy.bmp": "new"})
    train_model(quick("kmeans"), pile, own_model, replace=True)
    assert Labeler(own_model).label(pile / "0/000.png").name == ["new"]


def test_a_file_of_format_1_opens_whole(tmp_path):
    """It was written beside that model, for these vectors, and must never change."""
    released = Path(__file__).parents[1] / "released"
    model = shutil.copytree(released / "format-2-vectors", tmp_path / "model")
    shutil.copy(released / "format-1.answers", tmp_path / "model.answers")
    size = Labeler(model).intake.preparations[0].size
    review = Review(model, np.float32(np.arange(40 * size).reshape(40, size) ** 2 % 17))
    assert review.answers().items() >= {"0": "renamed", "1": "b"}.items()
    assert review.estimate().audited == 5
    assert review.save().names[0] == "hint"
    assert [review.redo(), review.undo(), review.undo()] == ["answer", "answer", "split"]


def test_a_released_file_with_every_action_opens_whole(images, tmp_path):
    """Release 0.3.0 wrote it, and gave these results. It must never change."""
    released = Path(__file__).parents[1] / "released"
    model = shutil.copytree(released / "format-3-taught", tmp_path / "model")
    shutil.copy(released / "format-1-every-action.answers", tmp_path / "model.answers")
    review = Review(model, images[:120])
    assert json.loads((released / "every-action.json").read_text()) == {
        "answers": review.answers(),
        "aside": review.aside(),
        "names": [one.name for one in review.clusters()],
        "audited": review.estimate().audited,
        "labels": review.labels().cluster.tolist(),
    }
    assert review.redo() == "answer"
    review.save()
    assert Labeler(model).label(images[60:62]).name == ["unsaved", "undone"]
    undone = set(iter(review.undo, None))
    assert undone == {"answer", "aside", "name", "split", "merge", "rename", "examples"}
