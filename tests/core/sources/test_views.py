import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.core.model.fusion import fuse
from dcspc.core.sources.reader import open_data


def folders(root, **views):
    for view, names in views.items():
        for name in names:
            (root / view / name).parent.mkdir(parents=True, exist_ok=True)
            (root / view / name).touch()
    return {view: root / view for view in views}


def test_files_pair_by_their_path_without_the_extension(tmp_path):
    names = {"front": ["a/1.png", "a/1.5.png", "b/1.png"], "side": ["a/1.JPG", "c/2.png"]}
    source = open_data(folders(tmp_path, text=["a/1.5.npy"], **names))
    assert source.ids() == ["a/1", "a/1.5", "b/1", "c/2"]
    views = [sorted(sample) for sample in source.take(range(4))]
    assert views == [["front", "side"], ["front", "text"], ["front"], ["side"]]
    assert next(source.chunks(2, start=1)).ids == ["a/1.5", "b/1"]
    assert source.true_labels().tolist() == ["a", "a", "b", "c"]


def test_ambiguous_pairing_names_both_files(tmp_path):
    with pytest.raises(InputError, match=r"1\.jpg and .*1\.png differ only in their extension"):
        open_data(folders(tmp_path, front=["1.png", "1.jpg"], side=["1.png"]))
    with pytest.raises(InputError, match="nothing says which row belongs to which file"):
        open_data({"side": tmp_path / "side", "text": np.zeros((1, 5))})


def test_an_npz_orders_its_views_by_number_and_follows_present(tmp_path):
    arrays = {f"view{view}": np.full((2, 3), view) for view in range(11, -1, -1)}
    np.savez(tmp_path / "a.npz", present=np.eye(2, 12, 1), labels=[5, 6], **arrays)
    source = open_data(tmp_path / "a.npz")
    assert [list(sample) for sample in source.take([0, 1])] == [["view1"], ["view2"]]
    assert source.true_labels().tolist() == [5, 6]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"view1": np.zeros((4, 2))}, "view0 has 3, view1 has 4"),
        ({"present": np.ones((3, 3), bool)}, r"in shape \(3, 2\)"),
        ({"present": np.full((3, 2), 0.5)}, "true or false"),
        ({"present": np.eye(3, 2, dtype=bool)}, "Row 2 has no view"),
    ],
)
def test_an_unsound_npz_names_the_cause(tmp_path, arrays, message):
    np.savez(
        tmp_path / "a.npz", **{"view0": np.zeros((3, 8, 8)), "view1": np.zeros((3, 2))} | arrays
    )
    with pytest.raises(InputError, match=message):
        open_data(tmp_path / "a.npz")


def test_a_views_name_cannot_be_a_path():
    with pytest.raises(InputError, match="cannot be called"):
        open_data({"../up": np.zeros((3, 2))})


def test_fusion_by_hand():
    def outputs(scores, outlier_score, embedding):
        return {
            "scores": np.float32(scores),
            "outlier_score": np.float32(outlier_score),
            "embedding": np.float32(embedding),
        }

    views = [outputs([[0.75, 0.25]] * 2, [0.5, 0.5], [[1], [2]]), outputs([[0, 1]], [3], [[4, 5]])]
    fused = fuse(views, np.array([[True, False], [True, True]]))
    assert fused["cluster"].tolist() == [0, 1]
    assert fused["confidence"].tolist() == [0.75, 0.625]
    assert fused["outlier_score"].tolist() == [0.5, 3]
    np.testing.assert_array_equal(fused["embedding"], [[1, np.nan, np.nan], [2, 4, 5]])
