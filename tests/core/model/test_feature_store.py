import shutil
import stat
import subprocess
import sys

import pytest

from dcspc.core.errors import InputError
from dcspc.core.model.feature_store import FeatureStore

WRITER = """
import sys
from itertools import count
from dcspc.core.model.feature_store import FeatureStore
store = FeatureStore()
for start in count(0, 10):
    keys = [b"%d" % (number % 500) for number in range(start, start + 10)]
    assert all(value == key * 3000 for key, value in store.get(b"m", keys).items())
    store.put(b"m", {key: key * 3000 for key in keys})
    print(flush=True)
"""


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("DCSPC_CACHE", str(tmp_path))
    monkeypatch.setenv("DCSPC_STORE_MIB", "2")
    return FeatureStore()


def test_values_are_private_and_kept_apart_by_their_maker(store):
    store.put(b"one", {b"a": b"1", b"b": b"2"})
    store.put(b"one", {b"a": b"3"})
    assert FeatureStore().get(b"one", [b"a", b"b", b"c"]) == {b"a": b"3", b"b": b"2"}
    assert not store.get(b"other", [b"a"])
    assert stat.S_IMODE(store.path.parent.stat().st_mode) == 0o700


def test_what_was_used_longest_ago_makes_room(store):
    for number in range(100):
        store.put(b"m", {b"%d" % number: bytes(50_000)})
        assert store.get(b"m", [b"0"])
        assert store.path.stat().st_size <= store.limit
    store.put(b"m", {b"too large": bytes(store.limit)})
    assert store.get(b"m", [b"1", b"99", b"too large"]).keys() == {b"99"}
    store.limit //= 2
    assert store.get(b"m", [b"99"])
    assert store.path.stat().st_size <= store.limit


@pytest.mark.parametrize("harm", ["deleted", "cut short", "written over", "a value", "a table"])
def test_a_harmed_store_forgets_and_goes_on(store, harm, caplog):
    store.put(b"m", {b"a": b"value" * 9000})
    content = store.path.read_bytes()
    changed = {
        "cut short": content[:20_000],
        "a value": content.replace(b"valuev", b"valudv", 1),
        "a table": content.replace(b"crc", b"crd", 1),
    }
    store.path.write_bytes(changed.get(harm, b"not a database" * 99))
    if harm == "deleted":
        shutil.rmtree(store.path.parent)
    assert not store.get(b"m", [b"a"])
    store.put(b"m", {b"a": b"again"})
    assert store.get(b"m", [b"a"]) == {b"a": b"again"}
    assert not caplog.text


def test_a_store_that_cannot_be_written_is_named_once(store, caplog):
    store.path.parent.touch()
    store.put(b"m", {b"a": b"1"})
    assert not store.get(b"m", [b"a"])
    assert caplog.text.count("Going on without") == 1


def test_it_can_be_turned_off(store, monkeypatch, tmp_path):
    monkeypatch.setenv("DCSPC_STORE_MIB", "0")
    FeatureStore().put(b"m", {b"a": b"1"})
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("DCSPC_STORE_MIB", "2 GB")
    with pytest.raises(InputError, match="whole number of MiB"):
        FeatureStore()


def test_two_writers_and_kill_9(store):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER], **pipes) for _ in range(2)]
    try:
        assert all(writer.stdout.readline() for _ in range(60) for writer in writers)
    finally:
        for writer in writers:
            writer.kill()
    assert [writer.communicate()[1] for writer in writers] == [b"", b""]
    found = store.get(b"m", [b"%d" % number for number in range(500)])
    assert len(found) > 100
    assert all(value == key * 3000 for key, value in found.items())
