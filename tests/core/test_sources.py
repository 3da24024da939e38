import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcspc.core.errors import InputError
from dcspc.core.ids import id_of, path_of
from dcspc.core.reader import open_data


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
