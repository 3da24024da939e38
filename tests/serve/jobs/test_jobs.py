import csv
import json
import os
import resource
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet

from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.core.sources import workers
from dcspc.serve import Labeler, Sorter, label_to_files
from dcspc.serve.jobs import job
from dcspc.serve.jobs.journal import Journal


def read(path):
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.glob("[!.]*/*"))


@pytest.fixture
def interrupt(monkeypatch):
    """Runs a job that stops after saving one batch."""

    def run(*arguments):
        append = Journal.append
        with monkeypatch.context() as patch:
            patch.setattr(job, "SAVE_EVERY_ROWS", 1)
            patch.setattr(Journal, "append", lambda self, labels: [append(self, labels), 1 / 0])
            with pytest.raises(ZeroDivisionError):
                label_to_files(*arguments)

    return run


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_every_table_has_a_row_an_input(labeler, images, expected, tmp_path, suffix):
    path = tmp_path / f"labels{suffix}"
    for _ in range(2):  # an earlier table is written over
        summary = label_to_files(labeler, [*images[:99], b""], path, embeddings=True)
    rows = read(path)
    assert [int(row["cluster"]) for row in rows] == [*expected.cluster[:99], -1]
    assert rows[-1]["error"] == "empty file"
    assert not rows[-1]["confidence"]
    first = rows[0]["embedding_0"] if suffix == ".csv" else rows[0]["embedding"][0]
    assert float(first) == pytest.approx(expected.embedding[0, 0], abs=1e-5)
    assert (summary.labelled, summary.unreadable) == (99, 1)
    assert os.listdir(tmp_path) == [path.name]


def test_a_strangers_file_is_not_written_over(labeler, images, tmp_path):
    (tmp_path / "mine.csv").write_text("id,price\n")
    with pytest.raises(InputError, match="--replace"):
        label_to_files(labeler, images, tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "id,price\n"


def test_names_stay_text_in_a_spreadsheet_and_in_paths(own_model, folder, tmp_path):
    data = shutil.copytree(folder, tmp_path / "data")
    (data / "0/000.png").rename(data / "=cmd().png")
    name_clusters(own_model, {0: "=cmd()", 1: "../x", 2: "_./X"})
    label_to_files(Labeler(own_model), data, tmp_path / "t.csv", sorter=Sorter(tmp_path / "sorted"))
    rows = read(tmp_path / "t.csv")
    assert {row["name"] for row in rows} == {"'=cmd()", "../x", "_./X"}
    assert rows[-1]["id"] == "%3Dcmd().png"
    assert {name.split("/")[0] for name in tree(tmp_path / "sorted")} == {
        "=cmd()",
        "_._x",
        "_._X-2",
    }


@pytest.mark.parametrize("copy", [False, True])
def test_sorting(labeler, images, expected, encode, tmp_path, copy):
    for name, content in {
        "a/x.png": encode(images[0]),
        "b/x.JPG": encode(images[0]),
        "c.png": b"",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    label_to_files(labeler, tmp_path, sorter=Sorter(tmp_path / "sorted", copy=copy))
    group = f"cluster_{expected.cluster[0]}"
    assert tree(tmp_path / "sorted") == [f"{group}/x-1.png", f"{group}/x.png"]
    assert (tmp_path / "sorted" / group / "x.png").samefile(tmp_path / "a/x.png") != copy
    assert (tmp_path / "sorted" / group / "x-1.png").read_bytes() == (
        tmp_path / "b/x.JPG"
    ).read_bytes()
    assert labeler.label(tmp_path).id == ["a/x.png", "b/x.JPG", "c.png"]
    with pytest.raises(InputError, match="not an empty folder"):
        Sorter(tmp_path / "sorted")


def test_doubtful_rows_of_an_array_are_set_aside(labeler, images, expected, tmp_path):
    bound = float(np.sort(expected.confidence)[4:6].mean())
    label_to_files(labeler, images, sorter=Sorter(tmp_path, min_confidence=bound))
    aside = {int(path.stem): np.asarray(Image.open(path)) for path in tmp_path.glob("_doubtful/*")}
    assert aside.keys() == set(np.argsort(expected.confidence)[:5])
    assert all(np.array_equal(image, images[row]) for row, image in aside.items())


@pytest.mark.parametrize("changed", ["nothing", "model", "data"])
def test_a_job_goes_on_unless_something_changed(
    own_model, folder, tmp_path, interrupt, capsys, changed
):
    data, table = shutil.copytree(folder, tmp_path / "data"), tmp_path / "labels.csv"
    interrupt(Labeler(own_model), data, table)
    assert not table.exists()
    if changed == "model":
        name_clusters(own_model, dict(enumerate("abc")))
    if changed == "data":
        (data / "0/000.png").unlink()
    label_to_files(Labeler(own_model), data, table, verbose=True)
    assert (
        "Resuming after 64" if changed == "nothing" else f"{changed} changed"
    ) in capsys.readouterr().err
    label_to_files(Labeler(own_model), data, tmp_path / "unbroken.csv")
    assert read(table) == read(tmp_path / "unbroken.csv")


def test_two_jobs_do_not_share_an_output(labeler, images, tmp_path):
    with (
        closing(Journal(tmp_path / "t.csv.partial")),
        pytest.raises(InputError, match="Another job"),
    ):
        label_to_files(labeler, images, tmp_path / "t.csv")


@pytest.mark.parametrize("failure", ["kill", "full disk"])
def test_the_same_command_finishes_a_broken_job(
    model, images, expected, tmp_path, launch, until, failure
):
    np.save(tmp_path / "many.npy", np.tile(images, (50, 1, 1)))
    table, journal = tmp_path / "labels.csv", tmp_path / "labels.csv.partial"
    command = ("label", model, tmp_path / "many.npy", "-o", table)
    if failure == "kill":
        process = launch(*command)
        until(lambda: journal.exists() and journal.stat().st_size > 300_000)
        process.kill()
        process.communicate()
    else:
        process = launch(
            *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000,) * 2)
        )
        assert "Make room" in process.communicate()[1].splitlines()[-1]
    assert not table.exists()
    with closing(sqlite3.connect(journal)) as saved:
        assert saved.execute("SELECT count(*) FROM parts").fetchone()[0]
    assert "Resuming" in launch(*command).communicate()[1]
    rows = read(table)
    assert [row["id"] for row in rows] == list(map(str, range(50 * len(images))))
    assert [int(row["cluster"]) for row in rows] == list(expected.cluster) * 50


def test_worker_processes_give_the_same_labels(model, labeler, folder, monkeypatch):
    in_threads = labeler.label(folder)
    monkeypatch.setattr(workers, "PROCESSES_FROM", 0)
    in_processes = Labeler(model, threads=2).label(folder)
    assert in_processes.id == in_threads.id
    np.testing.assert_array_equal(in_processes.confidence, in_threads.confidence)
