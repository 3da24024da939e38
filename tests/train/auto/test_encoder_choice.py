import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from dcspc.core.errors import InputError
from dcspc.core.sources.reader import open_data
from dcspc.core.sources.survey import survey
from dcspc.train import AutoCluster, Recipe
from dcspc.train.auto import encoder_choice
from dcspc.train.data.descriptor import Descriptor


def enlarged(images, side=96):
    return [Image.fromarray(one).resize((side, side), Image.Resampling.BICUBIC) for one in images]


@pytest.fixture
def choice(tiny_encoder, monkeypatch, capsys):
    """What `auto` says of its encoder, with an untrained one in the pretrained one's place."""

    def choose(pictures, name=tiny_encoder, **recipe):
        monkeypatch.setattr(encoder_choice, "DEFAULT_NAME", name)
        estimator = AutoCluster(verbose=True, recipe=Recipe(**recipe))
        (plan,) = estimator.plan(
            {"images": survey(open_data(pictures))}, estimator.start()
        ).values()
        return "pretrained" if plan.frozen else "scratch", capsys.readouterr().err

    return choose


def test_plain_cases_need_no_trial(choice, images):
    scenes = np.random.default_rng(0).integers(0, 256, (70, 9, 9, 3), np.uint8)
    found = [
        choice(images),
        choice(enlarged(images[:100], 28), plenty_to_learn_from=100),
        choice(enlarged(scenes)),
    ]
    assert [kind for kind, _ in found] == ["scratch", "scratch", "pretrained"]
    assert not any("tried" in said for _, said in found)


@pytest.mark.parametrize("side", [28, 96])
def test_handwriting_goes_to_the_encoder_that_groups_it_better(choice, side):
    kind, said = choice(enlarged(np.uint8(255 - 15 * load_digits().images[:200]), side))
    assert (kind, "both encoders are tried" in said) == ("scratch", True)


def test_the_pretrained_encoder_wins_over_a_descriptor_that_sees_little(choice):
    digits = enlarged(np.uint8(15 * load_digits().images[:200]), 28)
    kind, said = choice(digits, descriptor=Descriptor(size=2))
    assert (kind, "both encoders are tried" in said) == ("pretrained", True)


@pytest.mark.parametrize("count", [20, 100])
def test_a_missing_encoder_is_not_replaced_by_another(choice, images, tmp_path, count):
    with pytest.raises(InputError, match="--encoder cae"):
        choice(enlarged(255 - images[:count]), name=str(tmp_path))
