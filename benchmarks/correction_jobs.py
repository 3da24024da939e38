"""The runs behind the corrections' tables. True labels stand in for the person, and score."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from common import TINY, WORK, load, new_estimator, shuffled, use_store
from sklearn.linear_model import LogisticRegression

from dcspc.core.annotations.scores import score
from dcspc.core.naming import name_clusters
from dcspc.export import train_model
from dcspc.review import Review
from dcspc.serve import Labeler
from dcspc.serve.jobs.job import label_to_stream

PLACE = WORK / "corrections"
ROUND, ROUNDS, WRONG, AUDITED, NEWCOMERS = (8, 6, 2, 10, 5) if TINY else (20, 6, 6, 40, 30)


def drawn(data, set_name, limit, seed):
    use_store(Path(set_name).name)
    samples, classes = shuffled(data, set_name, seed)
    return samples[:limit], np.char.add("class ", classes[:limit].astype(str))


@contextmanager
def first_guess(name, samples, truth, seed):
    """Gives a function that makes a fresh copy of the model."""
    (place := PLACE / name).mkdir(parents=True, exist_ok=True)
    estimator = new_estimator("auto", len(set(truth)), random_state=seed, run_dir=place)
    with tempfile.TemporaryDirectory(dir=PLACE) as scratch:
        train_model(estimator, samples, Path(scratch, "first", "model"))
        yield lambda title: shutil.copytree(Path(scratch, "first"), Path(scratch, title)) / "model"


def _saved_names(review, model, samples):
    review.save()
    labels = Labeler(model, "cpu").label(samples)
    assert labels.name == review.labels().name
    return np.array(labels.name), labels.confidence


def _ask(review, told, rows_of, count=ROUND, audit=False):
    ids = review.next(count, audit=audit)
    rows = [rows_of[one] for one in ids]
    review.answer(dict(zip(ids, told(rows), strict=True)))
    return rows


def answers(data, name, set_name, limit, seed):
    samples, truth = drawn(data, set_name, limit, seed)
    random = np.random.default_rng(seed)
    with first_guess(name, samples, truth, seed) as copy:
        first = Labeler(model := copy("asked"), "cpu").label(samples, embeddings=True)
        rows_of, review = {one: row for row, one in enumerate(first.id)}, Review(model, samples)
        found, is_other = {"first": score(truth, first.cluster).acc}, np.ones(len(truth), bool)
        for turn in range(1, ROUNDS + 1):
            is_other[_ask(review, truth.__getitem__, rows_of)] = False
            if turn % 3 == 0:
                names, confidence = _saved_names(review, model, samples)
                found[str(20 * turn)] = np.mean(names == truth)
        is_right = (names == truth)[is_other]
        found["miscalibration"] = _miscalibration(confidence[is_other], is_right)
        _ask(review, truth.__getitem__, rows_of, AUDITED, audit=True)
        estimate, after = (
            review.estimate(),
            np.mean(_saved_names(review, model, samples)[0] == truth),
        )
        found["covered"] = bool(estimate.low <= after <= estimate.high)
        found |= _margin_sampling(first.embedding, truth, random)
        accuracy, found["caught"] = _with_wrong_answers(
            copy("wrong"), samples, truth, rows_of, random
        )
        found["cost"] = is_right.mean() - accuracy
        return found | {"gain": _corrected(copy("named"), samples, truth, first, random)}


def _miscalibration(confidence, is_right):
    """The expected calibration error, over ten bins of one size."""
    bins = np.array_split(np.argsort(confidence), 10)
    return float(sum(abs((confidence[one] - is_right[one]).sum()) for one in bins) / len(is_right))


def _margin_sampling(codes, truth, random):
    rows, found = random.permutation(len(truth))[:ROUND], {}
    for turn in range(1, ROUNDS + 1):
        model = LogisticRegression(C=100, max_iter=1000).fit(codes[rows], truth[rows])
        names, shares = model.predict(codes), np.sort(model.predict_proba(codes), 1)
        margins = shares[:, -1] - shares[:, -2]
        names[rows], margins[rows] = truth[rows], np.inf
        found[f"peer_{20 * turn}"] = np.mean(names == truth)
        rows = np.r_[rows, np.argsort(margins)[:ROUND]]
    return found


def _with_wrong_answers(model, samples, truth, rows_of, random):
    """The accuracy on the others, and how many of the wrong answers head the list of mistakes."""
    review, answered, wrong = Review(model, samples), [], []
    slips = set(random.permutation(ROUNDS * ROUND)[:WRONG])

    def told(rows):
        for row in rows:
            if len(answered) in slips:
                wrong.append(row)
            answered.append(row)
            yield random.choice(np.setdiff1d(truth, truth[row])) if row in wrong else truth[row]

    for _ in range(ROUNDS):
        _ask(review, told, rows_of)
    is_right = np.delete(_saved_names(review, model, samples)[0] == truth, answered)
    return is_right.mean(), sum(rows_of[one.id] in wrong for one in review.mistakes(2 * WRONG))


def _corrected(model, samples, truth, first, random):
    """What correcting mistakes does to the other images, once each cluster has its best name."""
    members = {int(one): truth[first.cluster == one].tolist() for one in set(first.cluster)}
    names = name_clusters(model, {at: max(own, key=own.count) for at, own in members.items()}).names
    was_right, review = np.array(names)[first.cluster] == truth, Review(model, samples)
    rows = random.permutation(np.flatnonzero(~was_right))[:ROUND]
    review.answer({first.id[row]: truth[row] for row in rows})
    is_right = _saved_names(review, model, samples)[0] == truth
    return np.delete(is_right, rows).mean() - np.delete(was_right, rows).mean()


def newcomers(data, name, set_name, limit, seed):
    """The new folder also has the tenth of the old kinds that training has not seen."""
    samples, truth = drawn(data, set_name, limit, seed)
    is_odd = truth == np.random.default_rng(seed).choice(np.unique(truth))
    later, old = np.split(np.flatnonzero(~is_odd), [np.sum(~is_odd) // 10])
    new = np.r_[later, np.flatnonzero(is_odd)[:NEWCOMERS]]
    with first_guess(name, samples[old], truth[old], seed) as copy:
        review = Review(model := copy("grown"), samples[np.r_[old, new]])
        odd = set(np.array(review.labels().id)[is_odd[np.r_[old, new]]])
        asked, labeler = odd & set(review.next(20)), Labeler(model, "cpu")
        groups = [one for one in review.new_classes() if 2 * len(odd & set(one)) > len(one)]
        return {
            "grouped": any(asked & set(one) for one in groups),
            "asked": bool(asked),
            "warns": label_to_stream(labeler, samples[new], BytesIO()).has_many_outliers,
            "false_alarm": label_to_stream(labeler, samples[later], BytesIO()).has_many_outliers,
        }


def long_vectors(data, size):
    """MNIST's digits and their classes, as vectors that are as long as DINOv2's embeddings."""
    random, (images, classes) = np.random.default_rng(0), load(data, "mnist")
    rows = np.arange(size) % len(images)
    pixels = np.float32(images[rows].reshape(size, -1))
    vectors = pixels @ random.standard_normal((pixels.shape[1], 384), np.float32)
    vectors += 0.1 * vectors.std() * random.standard_normal(vectors.shape, np.float32)
    return vectors, classes[rows]


def speed(data, size):
    """In a process of its own, on both cores."""
    vectors, classes = long_vectors(data, size)
    PLACE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=PLACE) as scratch:
        np.save(Path(scratch, "vectors.npy"), vectors)
        np.save(Path(scratch, "classes.npy"), classes)
        estimator = new_estimator("kmeans", 10, max_images=5000)
        train_model(estimator, Path(scratch, "vectors.npy"), Path(scratch, "model"))
        if TINY:
            return _timed(Path(scratch))
        usual = {name: one for name, one in os.environ.items() if "NUM_THREADS" not in name}
        return json.loads(subprocess.check_output([sys.executable, __file__, scratch], env=usual))


def _timed(folder):
    truth, started = np.load(folder / "classes.npy"), time.perf_counter()
    review = Review(folder / "model")
    opening, ids, rounds = time.perf_counter() - started, review.next(20), []
    for _ in range(10):
        started = time.perf_counter()
        review.answer({one: truth[int(one)] for one in ids})
        ids = review.next(20)
        rounds.append(time.perf_counter() - started)
    started = time.perf_counter()
    review.labels()
    labelling = time.perf_counter() - started
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024
    return [opening, float(np.median(rounds)), max(rounds), labelling, peak]


if __name__ == "__main__":
    print(json.dumps(_timed(Path(sys.argv[1]))))
