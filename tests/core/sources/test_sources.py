import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcspc.core.errors import InputError
from dcspc.core.ids import id_of, path_of
from dcspc.core.sources.folder_source import OUTPUT_MARKER
from dcspc.core.sources.reader import open_data, open_paths
from dcspc.train.data.guidance import read_guidance


@given(st.binary(min_size=1) | st.text("%41=@;- \n\\é", min_size=1).map(str.encode))
def test_an_id_is_reversible_plain_text(path):
    spelled = id_of(path)
    assert os.fsencode(path_of(spelled)) == path
    assert spelled.encode().decode()[0] not in "=+-@\t\r "


def test_a_folder_is_taken_as_it_is(tmp_path, images, encode):
    png = encode(images[0])
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "__MACOSX").mkdir()
    for name in (
        "a/b/UP.PNG",
        "a/bare",
        "wrong.txt",
        "花.jpg",
        os.fsdecode(b"\xff.png"),
        ".hidden.png",
    ):
        (tmp_path / name).write_bytes(png)
    for name in ("Thumbs.db", "notes.txt", "empty.jpg", "__MACOSX/x.png"):
        (tmp_path / name).write_bytes(b"")
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    (tmp_path / "a/again").symlink_to(tmp_path / "a/b")
    (tmp_path / "self.png").symlink_to(tmp_path / "self.png")
    source = open_data(tmp_path)
    assert source.ids() == [
        "a/b/UP.PNG",
        "a/bare",
        "empty.jpg",
        "self.png",
        "wrong.txt",
        "花.jpg",
        "%FF.png",
    ]
    assert source.passed_over == 3


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_npz_is_read_from_any_row(tmp_path, digits, save, order):
    save(tmp_path / "set.npz", images=np.asarray(digits[0], order=order), labels=digits[1])
    source = open_data(tmp_path / "set.npz")
    chunks = list(source.chunks(100, start=7))
    np.testing.assert_array_equal(np.concatenate([c.items for c in chunks])[..., 0], digits[0][7:])
    assert chunks[0].ids[0] == "7"
    np.testing.assert_array_equal(source.true_labels(), digits[1])


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    with pytest.raises(InputError, match="must hold numbers"):
        open_data(tmp_path / "objects.npy")


def test_the_fingerprint_follows_the_files(tmp_path, images, encode):
    (tmp_path / "a.png").write_bytes(encode(images[0]))
    before = open_data(tmp_path).fingerprint()
    assert open_data(tmp_path).fingerprint() == before
    (tmp_path / "a.png").write_bytes(encode(images[1], "BMP"))
    assert open_data(tmp_path).fingerprint() != before


@pytest.fixture
def pile(tmp_path, monkeypatch):
    for name in ("a/1.png", "a/deep/2.png", "b/3 x.png", "b/4.png", "b/notes.txt"):
        (tmp_path / "pile" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pile" / name).touch()
    monkeypatch.chdir(tmp_path)
    return Path("pile")


@pytest.mark.parametrize(
    "name", ["@eaDir", "#recycle", "$RECYCLE.BIN", "$Recycle.Bin", ".@__thumb", "sorted"]
)
def test_leftover_folders_are_passed_over_and_counted(pile, name):
    for folder in (pile / name, pile / "trash"):
        folder.mkdir()
        (folder / "thumb.jpg").touch()
    if name == "sorted":
        (pile / name / OUTPUT_MARKER).touch()
    Path("all.txt").write_text("\n".join(map(str, sorted(pile.rglob("*")))))
    for source in (open_data(pile), open_paths(sorted(pile.iterdir())), open_data("all.txt")):
        assert source.ids() == [
            "a/1.png",
            "a/deep/2.png",
            "b/3 x.png",
            "b/4.png",
            "trash/thumb.jpg",
        ]
        assert source.passed_over_text().endswith(f"1 thumbnail, bin or output folder ({name!r})")
    assert open_data(pile / name).ids() == ["thumb.jpg"]


def test_several_paths_get_ids_from_the_folder_that_holds_them_all(pile):
    source = open_paths([pile / "b/4.png", pile / "a/deep", pile / "a", pile / "b/notes.txt"])
    assert source.ids() == ["b/4.png", "a/deep/2.png", "a/1.png"]
    assert (source.passed_over, next(source.chunks(5, 2)).ids) == (1, ["a/1.png"])
    assert open_paths([pile / "a", pile / "a/deep"]).ids() == ["1.png", "deep/2.png"]
    assert open_data([pile / "a", pile / "b"]).true_labels().tolist() == ["a", "deep", "b", "b"]
    with pytest.raises(InputError, match="no file or folder nowhere"):
        open_paths([pile, Path("nowhere")])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "pile/b/3 x.png\npile/gone/5.png\npile/a/1.png"),
        ("list.txt", '# mine\r\n"pile\\b\\3 x.png" \r\n\r\npile/gone/5.png\r\n./pile/a/1.png\r\n'),
        ("pile/list.csv", "path\nb/3 x.png\ngone/5.png\na/1.png\n"),
        ("pile/a/list", "file://ROOT/b/3%20x.png\nROOT/gone/5.png\nROOT/a/1.png\n"),
    ],
)
def test_a_list_of_paths_however_it_is_written(pile, name, text, encoding):
    Path(name).write_bytes(text.replace("ROOT", str(pile.absolute())).encode(encoding))
    assert open_data(name).ids() == ["b/3 x.png", "gone/5.png", "a/1.png"]


def test_a_list_that_could_mean_two_folders_is_refused(pile):
    Path("4.png").touch()
    (pile / "b/list.txt").write_text("4.png")
    with pytest.raises(InputError, match="could start from"):
        open_data(pile / "b/list.txt")


def test_paths_in_python_are_their_own_ids_and_examples_may_give_rows(pile):
    source = open_data(["pile/b/4.png", pile / "a/1.png"])
    assert source.ids() == ["pile/b/4.png", "pile/a/1.png"]
    guidance = read_guidance(source, {1: "a", "pile/b/4.png": "b"}, None)
    assert guidance.examples.tolist() == [[0, 1], [1, 0]]


def test_every_item_of_a_list_keeps_its_row(pile):
    assert len(open_data(paths := sorted(pile.rglob("*")))) == len(paths)
    np.save("a.npy", np.ones(3))
    Path("list.txt").write_text("a.npy\ngone.npy\n./a.npy")
    assert open_data("list.txt").ids() == ["a.npy", "gone.npy"]


def test_part_of_a_folder_is_still_read_as_files(folder):
    assert open_data(folder).subset([1, 5]).in_files


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_a_list_of_paths_in_any_encoding(tmp_path, images, encode, encoding):
    (tmp_path / "Möwe.png").write_bytes(encode(images[0]))
    (tmp_path / "list.txt").write_text("Möwe.png\n", encoding)
    assert open_data(tmp_path / "list.txt").ids() == ["Möwe.png"]
    (tmp_path / os.fsdecode(b"\xe9.png")).write_bytes(encode(images[0]))
    (tmp_path / "list.txt").write_bytes(b"\xe9.png\n")
    assert open_data(tmp_path / "list.txt").ids() == ["%E9.png"]
