"""Data sets and iterators are read a little at a time."""

import asyncio
import tracemalloc
from itertools import count, cycle, islice

import numpy as np
import pytest
from torch.utils.data import DataLoader, Dataset, IterableDataset

from dcspc.core.sources import library_data
from dcspc.core.sources.reader import open_data
from dcspc.core.sources.survey import survey
from dcspc.serve import AsyncClient, Client, Server, Sorter, label_to_files


class Large(Dataset):
    def __len__(self):
        return 200

    def __getitem__(self, index):
        return np.full((400, 400), index, np.uint8), "its class"


class Endless(IterableDataset):
    def __init__(self, images):
        self.images, self.given = images, count()

    def __iter__(self):
        return (one for one, _ in zip(cycle(self.images), self.given, strict=False))


@pytest.mark.parametrize("use", ["fingerprint", "survey", "label", "sort", "predict"])
def test_a_dataset_is_never_held_whole(labeler, fitted, tmp_path, monkeypatch, use):
    monkeypatch.setattr(library_data, "CHUNK_BYTES", 2**18)
    monkeypatch.setattr(labeler, "threads", 2)
    call = {
        "fingerprint": lambda data: open_data(data).fingerprint(),
        "survey": lambda data: survey(open_data(data)),
        "label": labeler.label,
        "sort": lambda data: label_to_files(labeler, data, sorter=Sorter(tmp_path / "sorted")),
        "predict": fitted["auto"].predict,
    }[use]
    tracemalloc.start()
    try:
        call(Large())
        assert tracemalloc.get_traced_memory()[1] < 200 * 400 * 400 / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("wrap", [iter, lambda data: data, lambda data: DataLoader(data, 7)])
def test_a_stream_without_an_end_is_labelled(labeler, images, expected, wrap):
    first, second = islice(labeler.stream(wrap(Endless(images))), 2)
    assert first.id + second.id == expected.id[:128]
    np.testing.assert_array_equal(np.r_[first.cluster, second.cluster], expected.cluster[:128])


def test_clients_stream_too(model, images, expected):
    async def first_of(address):
        async with AsyncClient(address) as client:
            return await anext(client.stream(iter(Endless(images))))

    with Server(model, port=0) as server, Client(server.address) as client:
        for labels in (next(client.stream(Endless(images))), asyncio.run(first_of(server.address))):
            np.testing.assert_array_equal(labels.cluster, expected.cluster[: len(labels)])


def test_an_iterator_gives_what_its_list_gives(labeler, images, folder):
    for items in ([], list(images[:150]), sorted(folder.glob("0/*")), sorted(folder.iterdir())):
        found, wanted = labeler.label(iter(items)), labeler.label(items)
        assert (found.id, found.cluster.tolist()) == (wanted.id, wanted.cluster.tolist())
    assert next(labeler.stream(iter(images), start=100)).id[0] == "100"


def test_an_iterator_may_fill_one_buffer_again(labeler, images, expected):
    class Camera:
        def __iter__(self):
            frame = np.empty_like(images[0])
            for one in images:
                frame[:] = one
                yield frame

    for data in (Camera(), open_data(Camera())):
        np.testing.assert_array_equal(labeler.label(data).cluster, expected.cluster)
