"""What a person has typed outlives every command, also when commands run at once or are killed."""

import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcspc.core.errors import InputError
from dcspc.core.files import replacing
from dcspc.core.model.model_folder import changing, read_file, read_manifest, write_model
from dcspc.core.naming import name_clusters
from dcspc.export import export_model
from dcspc.serve import Labeler, Sorter, label_to_files

QUICK = ["--method", "kmeans", "-k", 3]
# From inside, since the model is there without its report for only a moment.
CTRL_C_AT_THE_REPORT = """
import runpy, signal, sys

def press_once(event, arguments, pressed=[]):
    if event == "open" and "report.html" in str(arguments[0]) and not pressed:
        pressed.append(True)
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
sys.addaudithook(press_once)
runpy.run_module("dcspc.cli", run_name="__main__")
"""


def finish(process):
    said = process.communicate()[1]
    assert process.returncode == 0, said
    return said


def listing(folder):
    return sorted(os.listdir(folder))


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def rewrite(model):
    manifest = read_manifest(model)
    files = {name: read_file(model, manifest, name) for name in manifest.checksums}
    write_model(model, manifest, files, replace=True)


def test_a_corrected_table_is_kept(launch, model, folder, tmp_path):
    table = tmp_path / "t.csv"
    for part in ("0", "4"):
        finish(launch("label", model, folder / part, "-o", table))
    assert listing(tmp_path) == ["t.csv"]
    fresh = table.read_text()
    table.write_text(corrected := fresh.replace(",,", ",rose,", 1))
    assert "t.kept-1.csv" in finish(launch("label", model, folder / "4", "-o", table))
    assert (table.read_text(), (tmp_path / "t.kept-1.csv").read_text()) == (fresh, corrected)


def test_no_kept_table_is_written_over(labeler, images, tmp_path):
    for text in ("first", "second"):
        (tmp_path / "t.csv").write_text(text)
        label_to_files(labeler, images[:3], tmp_path / "t.csv", replace=True)
    assert [(tmp_path / f"t.kept-{n}.csv").read_text() for n in (1, 2)] == ["first", "second"]


def test_a_table_that_is_the_input_is_kept(quick, labeler, images, tmp_path):
    label_to_files(labeler, images, table := tmp_path / "t.parquet", embeddings=True)
    before = table.read_bytes()
    export_model(quick("kmeans").fit(table), tmp_path / "of-vectors")
    label_to_files(Labeler(tmp_path / "of-vectors"), table, table)
    assert (tmp_path / "t.kept-1.parquet").read_bytes() == before != table.read_bytes()


def test_errors_alone_never_replace_a_table(launch, labeler, model, images, tmp_path):
    label_to_files(labeler, images, table := tmp_path / "t.csv")
    good = table.read_bytes()
    (tmp_path / "bad.png").write_bytes(b"damaged")
    process = launch("label", model, tmp_path / "bad.png", "-o", table)
    assert "t.errors.csv" in process.communicate()[1]
    assert (process.returncode, table.read_bytes()) == (1, good)
    assert "not an image" in (tmp_path / "t.errors.csv").read_text()


def test_retraining_survives_ctrl_c_and_keeps_examples_and_names(launch, folder, tmp_path):
    model, table = tmp_path / "m", tmp_path / "m.run/labels.csv"
    command = ["train", folder, "-o", model, "-k", 3, "--pretrain-epochs", 1, "--epochs", 0]
    words = [sys.executable, "-c", CTRL_C_AT_THE_REPORT, *command, "--set", "batch_size=16"]
    said = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False).stderr
    assert "Interrupted" in said
    assert model.exists()
    assert not table.exists()
    assert "Resuming" in finish(launch(*command, "--set", "batch_size=16"))

    name_clusters(model, {0: "old"})
    table.write_text(typed := "id,name\n0/000.png,zero\n4/001.png,four\n7/002.png,seven\n")
    said = finish(launch(*command, "--set", "batch_size=16", "--replace", "--examples", table))
    assert (tmp_path / "m.labels.kept-1.csv").read_text() == typed != table.read_text()
    assert json.loads((tmp_path / "m.names.kept-1.json").read_text())["names"] == {"0": "old"}
    assert "m.labels.kept-1.csv" in said
    assert "m.names.kept-1.json" in said
    assert "already holds a model" in launch(*command).communicate()[1]


def test_ten_names_at_once(launch, quick, images, tmp_path):
    export_model(quick("kmeans", 10).fit(images), model := tmp_path / "m")
    with changing(model):  # so that all ten have read the model before any writes
        processes = [launch("name", model, f"{n}=name {n}") for n in range(10)]
        assert all("Waiting" in one.stderr.readline() for one in processes)
    for process in processes:
        finish(process)
    assert read_manifest(model).names == [f"name {n}" for n in range(10)]
    assert listing(tmp_path) == ["m"]


def test_a_name_beside_an_export(launch, own_model, folder):
    exporting = launch("export", own_model, folder)
    assert "Exporting" in exporting.stderr.readline()  # it has read the names
    name_clusters(own_model, {1: "rose"})
    finish(exporting)
    assert read_manifest(own_model).names == ["", "rose", ""]


def test_names_beside_two_retrainings(launch, own_model, folder):
    with changing(own_model):
        both = [launch("train", folder, "-o", own_model, "--replace", *QUICK) for _ in range(2)]
        for process in both:
            next(line for line in process.stderr if "Waiting" in line)
        name_clusters(own_model, dict(enumerate("abc")))
    for process in both:
        assert finish(process).endswith(f"dcspc review {own_model}\n")  # and no library's remarks
    assert (read_manifest(own_model).method, read_manifest(own_model).names) == ("kmeans", [*"abc"])


def test_a_name_is_not_given_to_a_model_that_came_meanwhile(launch, own_model, fitted):
    with changing(own_model):
        naming = launch("name", own_model, "0=rose")
        assert "Waiting" in naming.stderr.readline()
        export_model(fitted["kmeans"], own_model, replace=True)
    assert "trained anew" in naming.communicate()[1]
    assert not any(read_manifest(own_model).names)


def test_two_jobs_do_not_share_a_sorted_folder(launch, labeler, model, folder, tmp_path):
    first, late = Sorter(tmp_path / "sorted"), Sorter(tmp_path / "sorted")
    with first.claimed():
        second = launch(
            "label", model, folder, "--sort-into", first.folder, "-o", tmp_path / "t.csv"
        )
        assert "Another job" in second.communicate()[1]
    label_to_files(labeler, folder, sorter=first)
    with pytest.raises(InputError, match="not an empty folder"):
        label_to_files(labeler, folder, sorter=late)


def test_modes_are_kept(labeler, images, own_model, tmp_path):
    label_to_files(labeler, images, table := tmp_path / "t.csv")
    private = [table, *own_model.iterdir()]
    for path in private:
        path.chmod(0o600)
    own_model.chmod(0o700)
    label_to_files(labeler, images[:5], table)
    name_clusters(own_model, {0: "a"})
    rewrite(own_model)
    assert ({mode_of(path) for path in private}, mode_of(own_model)) == ({0o600}, 0o700)


def test_a_link_and_a_pipe_are_written_through(labeler, images, tmp_path):
    (link := tmp_path / "link.csv").symlink_to("real.csv")
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    label_to_files(labeler, images[:9], link)
    label_to_files(labeler, images, link)
    with ThreadPoolExecutor() as pool:
        piped = pool.submit(pipe.read_bytes)
        label_to_files(labeler, images, pipe)
        assert piped.result(30) == (tmp_path / "real.csv").read_bytes()
    assert (link.is_symlink(), pipe.is_fifo()) == (True, True)
    assert listing(tmp_path) == ["link.csv", "pipe.csv", "real.csv"]


def test_what_a_killed_run_leaves_is_cleared_up(own_model, tmp_path):
    script = """
import os, sys
from pathlib import Path
from dcspc.core import files
from dcspc.core.model import model_folder
model_folder._swap_in = lambda *_: os.kill(os.getpid(), 9)
with files.replacing(Path("report.html")):
    model_folder.write_model("model", model_folder.read_manifest("model"), {}, True)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert len(listing(tmp_path)) == 5
    shutil.copytree(own_model, tmp_path / ".model.mine_too")
    rewrite(own_model)
    with replacing(tmp_path / "report.html") as out:
        out.write(b"new")
    assert listing(tmp_path) == [".model.mine_too", "model", "report.html"]
