import inspect

import numpy as np
import pytest

from dcspc.train import METHODS, Clusterer, Recipe

STEPS = ("represent", "partition", "refine")


@pytest.fixture
def steps_run(monkeypatch):
    """Fits, and gives the steps that were worked out and not read back."""

    def fit(estimator, data):
        done = []
        with monkeypatch.context() as patch:
            for name in STEPS:
                step = getattr(type(estimator), name)
                patch.setattr(
                    type(estimator), name, lambda *of, n=name, s=step: done.append(n) or s(*of)
                )
            estimator.fit(data)
        return tuple(done)

    return fit


@pytest.mark.parametrize("method", ["auto", "dcspc", "idec", "ddc", "sdmvc", "mflvc"])
def test_saved_steps_give_what_a_cold_fit_gives(method, quick, images, views, tmp_path, steps_run):
    data = (
        images[:150] if METHODS[method].views == "one" else {n: v[:150] for n, v in views.items()}
    )
    brief = {"pretrain_epochs": 2, "epochs": 1}
    cold = quick(method, **brief).fit(data)
    estimator = quick(method, k=4, run_dir=tmp_path, **brief)
    assert steps_run(estimator, data) == STEPS
    for again in (STEPS[1:], ()):
        assert steps_run(estimator.set_params(n_clusters=3), data) == again
        np.testing.assert_equal(estimator.fit_.outputs, cold.fit_.outputs)
        np.testing.assert_array_equal(estimator.predict(data), cold.predict(data))
        assert (estimator.curves_, estimator.quality_) == (cold.curves_, cold.quality_)


def test_a_change_redoes_its_step_and_those_after(quick, images, tmp_path, steps_run, capsys):
    estimator, data = quick(k=None, run_dir=tmp_path, verbose=True, pretrain_epochs=1), images[:90]
    estimator.fit(data)
    capsys.readouterr()
    assert steps_run(estimator.set_params(epochs=0), data) == STEPS[2:]
    assert f"Estimated k = {estimator.k_candidates_[0]}" in capsys.readouterr().err
    (tmp_path / "steps/groups.safetensors").write_bytes(b"damaged")
    assert steps_run(estimator, data) == ("partition",)
    assert steps_run(estimator, images[1:90]) == STEPS
    for change in ({"random_state": 1}, {"examples": {0: "a"}}):
        assert steps_run(estimator.set_params(**change), data) == STEPS

    before = estimator.transform(data)
    assert steps_run(estimator.set_params(recipe=Recipe(pair_temperature=0.1)), data) == STEPS
    assert not np.allclose(estimator.transform(data), before)  # nor was a checkpoint resumed
    assert estimator.fit_.model.settings["recipe"] == {"pair_temperature": 0.1}


def test_no_method_overrides_a_private_name():
    for method in METHODS.values():
        own = [one for one in inspect.getmro(method) if one.__module__.startswith("dcspc")]
        assert Clusterer in own
        names = [
            name
            for one in own
            for name, value in vars(one).items()
            if name[0] == "_" != name[1] and isinstance(value, property | type(lambda: 0))
        ]
        assert len(names) == len(set(names)), method
