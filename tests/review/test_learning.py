import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.export import train_model
from dcspc.review import Review
from dcspc.serve import Labeler
from dcspc.serve.jobs.job import label_to_files
from dcspc.train import KMeans


def ask(review, truth, count=20, audit=False):
    ids = review.next(count, audit=audit)
    assert len(set(ids)) == count
    assert not set(ids) & review.answers().keys()
    review.answer({one: truth[int(one)] for one in ids})
    return list(map(int, ids))


def test_a_few_answers_put_a_rough_guess_right_and_the_estimate_says_so(rough):
    model, vectors, truth = rough
    review = Review(model, vectors)
    for _ in range(4):
        ask(review, truth)
    assert review.estimate() is None
    before = review.labels()
    is_right = before.name == truth
    assert is_right.mean() > 0.96
    assert before.confidence.mean() == pytest.approx(is_right.mean(), abs=0.06)
    audited = ask(review, truth, 100, audit=True)
    estimate = review.estimate()
    assert (estimate.audited, estimate.right) == (100, is_right[audited].sum())
    assert estimate.low < is_right.mean() < estimate.high
    ask(review, truth)
    review.rename("zero", "nought")
    assert Review(model, vectors).estimate() == estimate


def test_corrections_help_the_others_also_after_a_save(rough, name_all):
    model, vectors, truth = rough
    name_all(model, Labeler(model).label(vectors).cluster, truth)
    was_right = Labeler(model).label(vectors).name == truth
    mistakes = np.random.default_rng(0).permutation(np.flatnonzero(~was_right))[:20]
    for rows in mistakes.reshape(2, 10):
        review = Review(model, vectors)
        review.answer(dict(zip(rows, truth[rows], strict=True)))
        review.save()
    is_right = Labeler(model).label(vectors).name == truth
    assert is_right[mistakes].all()
    assert np.delete(is_right, mistakes).mean() > np.delete(was_right, mistakes).mean()


def test_wrong_answers_head_the_list_of_mistakes(rough):
    model, vectors, truth = rough
    review, wrong = Review(model, vectors), ["0", "10", "20"]
    review.answer({row: truth[row] for row in range(200)} | dict.fromkeys(range(0, 30, 10), "one"))
    assert {one[:3] for one in review.mistakes(6)} >= {(one, "one", "zero") for one in wrong}


def test_one_answer_names_its_own_group_and_no_other(review, expected):
    (heart,) = review.next(1)
    review.answer({heart: "mine"})
    labels, is_its = review.labels(), expected.cluster == expected.cluster[int(heart)]
    assert np.mean((np.array(labels.name) == "mine") == is_its) > 0.99
    assert np.mean(labels.cluster == expected.cluster) > 0.99


def test_strays_do_not_name_the_group_that_they_are_in(own_model, images):
    strays = 255 - images[:12]
    review = Review(own_model, np.r_[images, strays])
    review.answer({len(images): "negative"})
    assert review.labels().name[: len(images)].count("negative") < 10


def test_a_class_that_spills_into_a_group_does_not_name_it(rough):
    review = Review(*rough[:2])
    review.name(0, "whole")
    review.accept(review.members(0) + review.members(1)[:4], "whole")
    assert [one.id for one in review.clusters() if one.name] == [0]


def test_a_new_name_in_a_named_cluster_makes_a_class_beside_it(named, images, truth):
    review = Review(named, images)
    review.answer({0: "odd"})
    labels = review.labels()
    assert (labels.name[0], labels.cluster[0]) == ("odd", 3)
    assert np.mean(labels.name == truth) > 0.97


def test_clusters_are_named_merged_and_split(review, own_model, images, expected):
    review.name(0, "first")
    review.name(1, "second")
    assert (review.labels().cluster == expected.cluster).all()
    row = int(np.flatnonzero(expected.cluster == 1)[0])
    review.accept([row])
    review.name(1, "other")
    assert review.labels().name[row] == "second"
    review.undo()

    review.merge(0, 1)
    assert review.answers() == {str(row): "first"}
    assert np.mean(review.labels().cluster == (expected.cluster == 2)) > 0.99
    assert review.save().names == ["first", ""]

    review = Review(own_model, images)
    review.split(0, 2)
    assert review.save().names == ["first", "", "first"]
    pairs = np.c_[Labeler(own_model).label(images).cluster, expected.cluster]
    assert np.sort(np.unique(pairs, axis=0, return_counts=True)[1])[-3:].sum() > 0.97 * len(images)
    assert [review.undo(), review.undo()] == ["split", "merge"]
    assert review.answers() == {str(row): "second"}


def test_a_class_that_training_lacked_is_offered_and_learned(rough, tmp_path, name_all):
    _, vectors, truth = rough
    model, is_old = tmp_path / "model", truth != "six"
    old, new = vectors[is_old], vectors[~is_old]
    train_model(KMeans(9), old, model)
    name_all(model, Labeler(model).label(old).cluster, truth[is_old])
    assert "has not met" in str(label_to_files(Labeler(model), new, tmp_path / "new.csv"))
    assert "has not met" not in str(label_to_files(Labeler(model), old, tmp_path / "old.csv"))

    review = Review(model, np.r_[new[:30], old])
    group = review.new_classes()[0]
    assert np.mean([int(one) < 30 for one in group]) > 0.7
    assert group[0] in review.next(20)
    review.accept([one for one in group if int(one) < 30], "six")
    review.save()
    unseen = Labeler(model).label(new[30:])
    assert unseen.name.count("six") > 0.8 * len(unseen)
    assert unseen.outlier.mean() < 0.1


@pytest.mark.parametrize("count", [1, 5])
def test_a_new_folder_alone_unlearns_nothing(named, images, truth, count):
    review = Review(named, images[100:])
    review.answer({0: "odd"})
    review.save()
    review = Review(named, images[:count])
    review.answer({review.next(20)[0]: "new"})
    review.save()
    labels = Labeler(named).label(images)
    assert labels.name[100] == "odd"
    assert np.mean(labels.name == truth) > 0.95


def test_copies_and_look_alikes_are_listed(own_model, images, truth):
    near = images[1].copy()
    near[4, 4] ^= 3
    review = Review(own_model, np.r_[images, [images[0], near]])
    assert review.duplicates() == [["0", "538"]]
    assert {("0", "538"), ("1", "539")} <= set(map(tuple, review.duplicates(near=True)))
    assert sum(map(len, review.duplicates(near=True))) < 20
    assert review.similar(1, 5)[0] == "539"
    assert set(truth[list(map(int, review.similar(0, 5)))]) == {truth[0]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda review: review.answer({0: "a", "nowhere.png": "b"}), "no id 'nowhere.png'"),
        (lambda review: review.answer({0: " "}), "is empty"),
        (lambda review: review.answer({0: float("nan")}), "is empty"),
        (lambda review: review.answer({0: "x" * 101}), "at most 100"),
        (lambda review: review.accept([0]), "no name"),
        (lambda review: review.name(3, "a"), "no cluster 3"),
        (lambda review: review.merge(1, 1), "two or more"),
        (lambda review: review.split(0, 1), "cannot be split"),
        (lambda review: review.rename("a", "b"), "no class 'a'"),
        (lambda review: review.next(-1), "whole number"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(review, call, message):
    with pytest.raises(InputError, match=message):
        call(review)
    assert review.undo() is None
