import numpy as np
import pytest
from sklearn.datasets import load_digits

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.export import match_clusters

WORDS = {0: "zero", 4: "four", 7: "seven"}
guided_methods = pytest.mark.parametrize("method", ["auto", "sdec"])


def examples_of(classes, names, count=4):
    return {row: names[one] for one in names for row in np.flatnonzero(classes == one)[:count]}


def test_pairs_are_satisfied_more_often_than_by_dec_from_the_same_start(quick):
    images, classes = load_digits(return_X_y=True)
    random = np.random.default_rng(0)

    def satisfied(labels, ends):
        first, second = labels[ends.T]
        return np.mean((first == second) == (classes[ends[:, 0]] == classes[ends[:, 1]]))

    given, unseen = random.integers(len(classes), size=(2, 3000, 2))
    pairs = [(a, b, classes[a] == classes[b]) for a, b in given]
    schedule = {"k": 10, "pretrain_epochs": 10, "epochs": 10, "learning_rate": 1e-3}
    plain = quick("dec", **schedule).fit(images).labels_
    inert = quick("sdec", pairs=pairs, pair_weight=0, **schedule).fit(images).labels_
    guided = quick("sdec", pairs=pairs, **schedule).fit(images)
    np.testing.assert_array_equal(inert, plain)
    for ends in (given, unseen):
        assert 1 - satisfied(guided.labels_, ends) < 0.8 * (1 - satisfied(plain, ends))
    assert "pairs are satisfied" in str(guided.quality_)


@guided_methods
def test_examples_name_the_clusters_and_k_may_exceed_them(method, quick, digits):
    images, classes = digits
    examples = examples_of(classes, {0: "zero", 7: "seven"})
    estimator = quick(method, pairs=None, examples=examples, max_images=300)
    clusters = estimator.fit_predict(images)
    named = np.array(estimator.fit_.model.names)[clusters]
    assert np.mean(named == np.select([classes == 0, classes == 7], ["zero", "seven"], "")) > 0.95
    assert estimator.fit_.model.settings["examples"] == 8


def test_examples_choose_which_distinction_counts(quick, digits):
    images, classes = digits
    for odd in (0, 7):
        names = {one: "odd one" if one == odd else "rest" for one in WORDS}
        estimator = quick(k=2, examples=examples_of(classes, names, 6)).fit(images)
        assert score(classes == odd, estimator.labels_).acc > 0.95


def test_without_k_every_name_gets_a_cluster(quick):
    images, classes = load_digits(return_X_y=True)
    examples = examples_of(classes, {one: f"digit {one}" for one in range(10)}, 3)
    estimator = quick(k=None, examples=examples).fit(images)
    assert set(examples.values()) <= set(estimator.fit_.model.names)


def test_examples_outrank_an_old_models_names(quick, own_model, digits):
    images, classes = digits
    name_clusters(own_model, dict.fromkeys(range(3), "old"))
    estimator = quick(examples=examples_of(classes, {4: "four"})).fit(images)
    match_clusters(estimator, own_model, images)
    named = np.array(estimator.fit_.model.names)[estimator.labels_]
    assert np.mean(named == np.where(classes == 4, "four", "old")) > 0.95


def test_changed_pairs_are_not_resumed(quick, images, tmp_path, capsys):
    quick("sdec", pairs=[(0, 1, True)], run_dir=tmp_path).fit(images)
    quick("sdec", pairs=[(0, 1, False)], run_dir=tmp_path, verbose=True).fit(images)
    assert "so fine-tuning starts afresh" in capsys.readouterr().err


def test_guidance_that_cannot_be_used_is_refused(quick, digits):
    images, classes = digits
    with pytest.raises(InputError, match=r"3 names .* k is 2"):
        quick(k=2, examples=examples_of(classes, WORDS)).fit(images)
    with pytest.raises(InputError, match="needs --pairs or --examples"):
        quick("sdec", pairs=None).fit(images)
    with pytest.raises(InputError, match="0 is in the examples or pairs, and cannot be read"):
        quick(examples={0: "a"}).fit([b"damaged", *images])
