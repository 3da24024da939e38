"""Sorted files outlive their originals, and never harm them."""

import errno
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.serve import Labeler, Sorter, label_to_files
from dcspc.serve.jobs import file_names

KILLED = """
import os, sys
from dcspc.serve import Labeler, Sorter, label_to_files
from dcspc.serve.jobs import job, sorting
{} = lambda *_: os._exit(9)
label_to_files(Labeler(sys.argv[1]), "pile", "sorted/labels.csv", sorter=Sorter("sorted"))
"""


@pytest.fixture
def pile(images, encode, tmp_path):
    (tmp_path / "pile").mkdir()
    for row in range(12):
        (tmp_path / f"pile/{row}.png").write_bytes(encode(images[row]))
    return tmp_path / "pile"


def contents(folder):
    return sorted(path.read_bytes() for path in folder.rglob("*.png"))


def no_links(*_):
    raise OSError(errno.EXDEV, "Invalid cross-device link")


@pytest.mark.parametrize("has_links", [True, False])
def test_they_outlive_the_originals(labeler, pile, tmp_path, monkeypatch, has_links):
    (pile / "0.png").rename(elsewhere := tmp_path / "elsewhere")
    (pile / "0.png").symlink_to(elsewhere)
    before = contents(pile)
    if not has_links:
        monkeypatch.setattr(os, "link", no_links)
    label_to_files(labeler, pile, sorter=Sorter(tmp_path / "sorted"))
    shutil.rmtree(pile)
    elsewhere.unlink()
    assert contents(tmp_path / "sorted") == before


def test_symbolic_links_are_an_option(labeler, pile, tmp_path):
    label_to_files(labeler, pile, sorter=Sorter(tmp_path / "sorted", symlink=True))
    assert {one.readlink() for one in tmp_path.glob("sorted/*/*")} == set(pile.iterdir())


def test_copies_need_room_and_links_none(labeler, pile, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=20_000))
    label_to_files(labeler, pile, sorter=Sorter(tmp_path / "linked"))
    monkeypatch.setattr(os, "link", no_links)
    with pytest.raises(InputError, match="copies need"):
        label_to_files(labeler, pile, sorter=Sorter(tmp_path / "sorted"))
    assert not contents(tmp_path / "sorted")


@pytest.mark.parametrize("options", [{}, {"symlink": True}, {"copy": True}])
def test_an_array_is_never_written_over_a_file(labeler, images, pile, tmp_path, options):
    before, changed = contents(pile), np.uint8(images[1] * 0.97)
    label_to_files(labeler, [pile / "1.png", changed], sorter=Sorter(tmp_path / "s", **options))
    assert contents(pile) == before
    assert len({one.parent for one in tmp_path.glob("s/*/*")}) == 1
    assert len(set(contents(tmp_path / "s"))) == 2


@pytest.mark.parametrize("during", ["job.retry_failed_files", "sorting._move_into"])
def test_a_killed_job_goes_on_with_its_table_in_the_folder(
    model, labeler, pile, tmp_path, capsys, during
):
    killed = subprocess.run([sys.executable, "-c", KILLED.format(during), model], cwd=tmp_path)
    assert killed.returncode == 9
    sorter = Sorter(tmp_path / "sorted")
    label_to_files(labeler, pile, tmp_path / "sorted/labels.csv", sorter=sorter, verbose=True)
    assert "Resuming after 12" in capsys.readouterr().err
    assert contents(tmp_path / "sorted") == contents(pile)
    assert [one.name for one in tmp_path.glob("sorted/labels*")] == ["labels.csv"]


def test_a_raw_file_keeps_its_extension(labeler, images, tiff, tmp_path):
    for name in ("a.DNG", "b.nef", "c.3fr", "d.jpg", "e.001"):
        (tmp_path / name).write_bytes(tiff(images[0]))
    label_to_files(labeler, tmp_path, sorter=Sorter(tmp_path / "sorted"))
    names = sorted(one.name for one in tmp_path.glob("sorted/*/*"))
    assert names == ["a.DNG", "b.nef", "c.3fr", "d.tiff", "e.001.tiff"]


def test_names_that_windows_can_open(own_model, pile, tmp_path, monkeypatch):
    monkeypatch.setattr(file_names, "sys", SimpleNamespace(platform="win32"))
    name_clusters(own_model, {0: "NUL.x", 1: "com1 .y", 2: "null"})
    for row in range(6):
        (pile / f"{row}.png").rename(pile / f"{'long' * 55}{row}.png")
    (pile / "6.png").rename(pile / "aux.1.png")
    label_to_files(Labeler(own_model), pile, sorter=Sorter(tmp_path / "sorted"))
    files = list(tmp_path.glob("sorted/*/*"))
    assert {one.parent.name for one in files} == {"_NUL.x", "_com1 .y", "null"}
    assert contents(tmp_path / "sorted") == contents(pile)
    assert max(len(str(one)) for one in files) < 260
    assert "_aux.1.png" in [one.name for one in files]
