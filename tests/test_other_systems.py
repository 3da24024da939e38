"""Windows and macOS, with stand-ins for what their manuals say. Neither has really been run."""

import fcntl
import mimetypes
import os
import resource
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dcspc.core import files, process, wording
from dcspc.core.errors import InputError
from dcspc.core.model import model_folder
from dcspc.core.model.model_folder import read_manifest, write_model
from dcspc.core.sources.source import stamp_of
from dcspc.export import train_model
from dcspc.review import Review, ReviewApp
from dcspc.serve import label_to_files
from dcspc.train import AutoCluster
from dcspc.train.engine import frozen_devices


@pytest.fixture
def held_open(monkeypatch):
    """Files in this set cannot be written or replaced, nor their folders renamed."""
    held, replace, opening = set(), os.replace, Path.open

    def refusing_replace(old, new):
        if any(one == new or one.is_relative_to(old) for one in held):
            raise PermissionError(13, "The file is being used by another process")
        replace(old, new)

    def refusing_open(path, mode="r", *rest, **named):
        if path in held and set(mode) & set("+wa"):
            raise PermissionError(13, "Permission denied")
        return opening(path, mode, *rest, **named)

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(files, "IN_USE_SECONDS", 0.1)
    monkeypatch.setattr(model_folder, "_exchange", lambda *_: False)
    monkeypatch.setattr(os, "replace", refusing_replace)
    monkeypatch.setattr(Path, "open", refusing_open)
    return held


def test_a_table_that_is_open_in_excel_stops_a_save_at_its_start(
    quick, labeler, images, tmp_path, held_open
):
    table = train_model(quick("kmeans"), images[:60], model := tmp_path / "model").table
    review, before = Review(model, images[:60]), read_manifest(model)
    review.answer({"0": "new"})
    held_open.add(table)
    for refused in (review.save, lambda: label_to_files(labeler, images, table)):
        with pytest.raises(InputError, match="open in another program"):
            refused()
    assert read_manifest(model) == before
    held_open.clear()
    review.save()
    assert ",new," in table.read_text()


def test_a_model_with_an_open_file_stays_whole(own_model, tmp_path, held_open, monkeypatch):
    manifest = read_manifest(own_model)
    contents = {name: (own_model / name).read_bytes() for name in manifest.checksums}
    named = manifest.model_copy(update={"names": ["a", "b", "c"]})
    held_open.add(own_model / "model.onnx")
    with pytest.raises(InputError, match="open in another program"):
        write_model(own_model, named, contents, replace=True)
    assert (read_manifest(own_model), os.listdir(tmp_path)) == (manifest, ["model"])
    monkeypatch.setattr(files.time, "sleep", lambda _: held_open.clear())  # a scanner lets go
    write_model(own_model, named, contents, replace=True)
    assert read_manifest(own_model) == named


def test_a_model_is_staged_in_a_folder_with_the_usual_access(model, tmp_path, monkeypatch):
    """On Windows, Python gives a folder of mode 700 an owner-only ACL, which its files keep."""
    modes, mkdir = set(), os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.add(mode) or mkdir(path, mode))
    write_model(tmp_path / "new", read_manifest(model), {}, replace=False)
    assert modes == {0o777}


def test_the_page_has_its_types_whatever_the_registry_says(own_model, images, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    with ReviewApp(own_model, images[:30]) as app:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{app.address}page.js") as reply:
            assert reply.headers.get_content_type() == "text/javascript"


def test_commands_are_quoted_for_cmd(monkeypatch):
    monkeypatch.setattr(wording, "sys", SimpleNamespace(platform="win32"))
    paths = [r"C:\piles\a-1", r"C:\my piles\a&b"]
    assert list(map(wording.quoted, paths)) == [paths[0], f'"{paths[1]}"']


def test_a_file_written_over_shows_without_its_ctime():
    old, new = (SimpleNamespace(st_size=9, st_ctime_ns=1, st_mtime_ns=time) for time in (2, 3))
    assert stamp_of(old) != stamp_of(new)


def test_macos_is_asked_to_reach_the_disk(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    with files.replacing(tmp_path / "file") as out:
        out.write(b"text")
    assert asked == [51]


def test_macos_gets_more_than_256_open_files(monkeypatch):
    limits = [(256, resource.RLIM_INFINITY)]
    monkeypatch.setattr(resource, "getrlimit", lambda _: limits[-1])
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limits.append(new))
    process.allow_many_open_files()
    assert limits[-1] == (10240, resource.RLIM_INFINITY)


@pytest.mark.parametrize(("device", "tried"), [("auto", "auto"), ("cpu", "cpu")])
def test_onnxruntime_looks_for_cuda_where_torch_has_none(
    tiny_encoder, images, monkeypatch, device, tried
):
    asked, runtime = [], frozen_devices.Runtime
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(frozen_devices, "Runtime", lambda *a: asked.append(a[2]) or runtime(*a))
    AutoCluster(2, encoder=tiny_encoder, device=device).fit(images[:20])
    assert asked == [tried]


@pytest.mark.parametrize(
    ("gpu", "seconds", "said"),
    [
        ("cpu", 0.1, "runs in torch, on cpu"),
        ("cpu", 9, "as fast"),
        ("meta", 0.1, "does not run on meta"),
    ],
)
def test_apples_gpu_encodes_if_it_agrees_and_is_faster(
    tiny_encoder, images, monkeypatch, capsys, gpu, seconds, said
):
    wanted = AutoCluster(2, encoder=tiny_encoder, device="cpu").fit_transform(images[:20])
    times = iter([seconds, 1])
    monkeypatch.setattr(frozen_devices, "apple_gpu", lambda: torch.device(gpu))
    monkeypatch.setattr(frozen_devices, "_timed", lambda call: (call(), next(times)))
    found = AutoCluster(2, encoder=tiny_encoder, verbose=True).fit_transform(images[:20])
    assert said in capsys.readouterr().err
    np.testing.assert_allclose(found, wanted, atol=2e-3)
