import json

import numpy as np
import pytest

from dcspc.core.annotations.scores import score, score_labels
from dcspc.core.errors import InputError, ModelError
from dcspc.core.model.model_folder import check_destination, read_file, read_manifest, write_model
from dcspc.core.naming import name_clusters
from dcspc.serve import Labeler


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_changed_byte_is_noticed(own_model):
    with (own_model / "model.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ModelError, match="checksum"):
        Labeler(own_model)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"names": []}, "damaged"),
        ({"checksums": {"../x": ""}}, "damaged"),
    ],
)
def test_a_bad_manifest_is_named(own_model, change, cause):
    path = own_model / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match=cause):
        read_manifest(own_model)


def test_only_a_model_is_replaced_and_only_on_request(own_model):
    with pytest.raises(ModelError, match="--replace"):
        check_destination(own_model, replace=False)
    (own_model / "notes.txt").touch()
    with pytest.raises(ModelError, match=r"notes\.txt"):
        check_destination(own_model, replace=True)


def test_replacing_keeps_hidden_files(own_model, models):
    (own_model / ".gitattributes").write_text("mine")
    manifest = read_manifest(models["dcspc"])
    files = {name: read_file(models["dcspc"], manifest, name) for name in manifest.checksums}
    write_model(own_model, manifest, files, replace=True)
    assert contents(own_model) == contents(models["dcspc"]) | {".gitattributes": b"mine"}
    assert [path.name for path in own_model.parent.iterdir()] == ["model"]


def test_naming_changes_only_the_names(own_model, images, expected):
    before = contents(own_model)
    name_clusters(own_model, {0: " ro\u0301se ", 2: "róse"})
    assert {name for name, one in contents(own_model).items() if one != before[name]} == {
        "manifest.json"
    }
    labels = Labeler(own_model).label(images)
    assert labels.model_id == expected.model_id
    np.testing.assert_array_equal(labels.cluster, expected.cluster)
    assert labels.name == [("róse", "", "róse")[one] for one in expected.cluster]
    joined = labels.cluster != 1
    assert np.all(labels.confidence[joined] > expected.confidence[joined])
    assert score_labels(joined, labels, read_manifest(own_model)).acc == 1


def test_a_name_that_is_another_clusters_number_joins_nothing(own_model):
    assert name_clusters(own_model, {0: "1"}).groups == [0, 1, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_names_file_is_read_however_it_is_saved(own_model, tmp_path, encoding):
    text = json.dumps(
        {"model_id": read_manifest(own_model).model_id, "names": {"1": "é"}}, ensure_ascii=False
    )
    (tmp_path / "names.json").write_text(text, encoding)
    assert name_clusters(own_model, tmp_path / "names.json").names == ["", "é", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"model_id": "other", "names": {"0": "a"}}', "made for model"),
        ('{"model_id": "ID", "names": {"0": "a", "3": "b"}}', "no cluster 3"),
        ('{"model_id": "ID", "names": {"0": "a", "0": "b"}}', "twice"),
        ('{"model_id": "ID", "names": {"0": "a\\u001b"}}', "control"),
        ("0,rose", "JSON"),
    ],
)
def test_a_bad_names_file_changes_nothing(own_model, tmp_path, text, cause):
    before = contents(own_model)
    (tmp_path / "names.json").write_text(text.replace("ID", read_manifest(own_model).model_id))
    with pytest.raises(InputError, match=cause):
        name_clusters(own_model, tmp_path / "names.json")
    assert contents(own_model) == before


def test_scores_by_hand():
    # One class is split in two: the shared information is 1 bit, and the larger entropy 1.5.
    found = score([0, 0, 1, 1], [5, 5, 6, 7])
    assert found == pytest.approx((3 / 4, 1 / 1.5, 4 / 7))
