"""Jobs that are killed, lose their files, or meet huge images."""

import csv
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from PIL import Image

from dcspc.core import machine
from dcspc.core.errors import InputError
from dcspc.core.sources.workers import PROCESSES_FROM
from dcspc.serve import Labeler, Limits, Sorter, label_to_files
from dcspc.serve.jobs import job
from dcspc.serve.jobs.journal import Journal
from dcspc.serve.jobs.placing import Placer

MEBIBYTE = 2**20


def errors_in(table):
    with table.open() as file:
        return {row["id"]: row["error"] for row in csv.DictReader(file) if row["error"]}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_job(launch, model, folder, tmp_path, until, ending):
    original = shutil.copy(folder / "0/000.png", tmp_path)
    for number in range(PROCESSES_FROM):
        os.link(original, tmp_path / f"{number}.png")
    process = launch("label", model, tmp_path, "--threads", 2)
    process.stdout.readline()  # it then stalls on its pipe
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(ending)
    process.communicate()
    assert len(workers) >= 2
    until(lambda: all(map(has_ended, workers)))


@pytest.mark.parametrize("table", ["sorted/t.csv", "sorted/tables/t.csv"])
def test_a_job_goes_on_with_its_table_among_the_folders(
    labeler, folder, tmp_path, monkeypatch, table
):
    def run():
        return label_to_files(labeler, folder, tmp_path / table, sorter=Sorter(tmp_path / "sorted"))

    with monkeypatch.context() as patch:
        patch.setattr(Placer, "place", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run()
    assert run().labelled == len(list(tmp_path.glob("sorted/cluster_*/*"))) == 538
    assert not errors_in(tmp_path / table)


@pytest.fixture
def share(folder, tmp_path, monkeypatch):
    """A copy of the folder, on which `events` happen as the job saves its parts."""
    data, append, events = shutil.copytree(folder, tmp_path / "share"), Journal.append, []
    (data / "0/damaged.png").write_bytes(b"damaged")
    (data / "0/dangling.png").symlink_to(tmp_path / "nowhere/x.png")

    def save(journal, labels):
        append(journal, labels)
        if events:
            events.pop(0)()

    monkeypatch.setattr(job, "SAVE_EVERY_ROWS", 1)
    monkeypatch.setattr(Journal, "append", save)
    return data, events


def unmount(data):
    data.rename(data.with_name("away"))
    data.mkdir()


def mount(data):
    data.with_name("away").replace(data)


@pytest.mark.parametrize("is_back_in_time", [True, False])
def test_rows_lost_with_a_mount_are_tried_again(model, share, tmp_path, capsys, is_back_in_time):
    (data, events), table, labeler = share, tmp_path / "t.csv", Labeler(model, threads=1)
    events += [lambda: unmount(data), lambda: None, *[lambda: mount(data)] * is_back_in_time]
    if not is_back_in_time:
        with pytest.raises(InputError, match="vanished"):
            label_to_files(labeler, data, table, embeddings=True)
        with pytest.raises(InputError, match="vanished"):  # too soon
            label_to_files(labeler, [data / "0/000.png"], table, embeddings=True)
        assert not table.exists()
        mount(data)
    label_to_files(labeler, data, table, embeddings=True, verbose=True)
    assert ("Resuming" in capsys.readouterr().err) != is_back_in_time
    assert errors_in(table).keys() == {"0/damaged.png", "0/dangling.png"}
    label_to_files(labeler, data, tmp_path / "unbroken.csv", embeddings=True)
    assert table.read_text() == (tmp_path / "unbroken.csv").read_text()


def test_one_deleted_file_is_only_its_own_error(model, share, tmp_path):
    data, events = share
    last = max(data.glob("7/*"))
    events.append(last.unlink)
    label_to_files(Labeler(model, threads=1), data, tmp_path / "t.csv")
    assert "cannot open" in errors_in(tmp_path / "t.csv")[f"7/{last.name}"]


def container(root, version, memory, cores):
    """The files of a process in /job/step, whose limits are set on /job."""
    (group := root / "groups/job").joinpath("step").mkdir(parents=True)
    if version == 2:
        member, mount = "0::/job/step", "cgroup2 cgroup2 rw"
        files = {"memory.max": memory, "cpu.max": f"{cores * 1e5:.0f} 100000"}
        files |= {"step/memory.max": "max", "step/cpu.max": "max 100000"}
    else:
        member, mount = "4:cpu,memory:/job/step\n0::/", "cgroup cgroup rw,cpu,memory"
        files = {"memory.limit_in_bytes": memory, "cpu.cfs_quota_us": f"{cores * 1e5:.0f}"}
        files |= {"cpu.cfs_period_us": 100000, "step/cpu.cfs_quota_us": -1}
    for name, text in files.items():
        (group / name).write_text(f"{text}\n")
    (root / "cgroup").write_text(f"{member}\n")
    (root / "mountinfo").write_text(f"40 36 0:36 / {root}/groups rw shared:1 - {mount}\n")
    return root


@pytest.mark.parametrize("version", [1, 2])
def test_pools_and_limits_follow_the_container(tmp_path, monkeypatch, version):
    monkeypatch.setattr(machine, "OWN_PROCESS", container(tmp_path, version, 2**30, 0.5))
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 2**30)
    assert (Limits().message_bytes, Limits().queued_bytes) == (32 * MEBIBYTE, 128 * MEBIBYTE)


@pytest.mark.parametrize("in_processes", [False, True])
def test_huge_files_are_decoded_in_turn(model, tmp_path, in_processes):
    (data := tmp_path / "data").mkdir()
    Image.new("RGB", (6000, 6000)).save(data / "0.png", compress_level=1)
    Image.new("1", (16_000, 16_000)).save(data / "too-large.png")
    for number in range(1, 6):
        os.link(data / "0.png", data / f"{number}.png")
    script = f"""
import psutil
from pathlib import Path
from dcspc.core import machine
from dcspc.core.sources import workers
from dcspc.serve import Labeler
machine.OWN_PROCESS = Path({str(container(tmp_path, 2, 2**30, 64))!r})
workers.PROCESSES_FROM = {0 if in_processes else 99}
labeler = Labeler({str(model)!r}, threads=6)
labeler.batch_size = labeler.intake.batch_size = 1
def peak(one):
    return int(Path(f"/proc/{{one.pid}}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
before = peak(psutil.Process())
print(*labeler.label({str(data)!r}).error, sep="|")
print(peak(psutil.Process()) - before, max(map(peak, psutil.Process().children()), default=0))
"""
    errors, peaks = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    growth, largest_worker = map(int, peaks.split())
    assert errors.startswith("||||||would take about")
    assert growth < 250  # one takes 140 MiB
    assert 0 < largest_worker < 150 if in_processes else not largest_worker
