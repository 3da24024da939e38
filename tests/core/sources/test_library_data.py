import datasets
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import (
    DataLoader,
    Dataset,
    IterableDataset,
    SubsetRandomSampler,
    TensorDataset,
)

from dcspc.core.errors import InputError


class Samples(Dataset):
    def __init__(self, make):
        self.make = make

    def __len__(self):
        return 20

    def __getitem__(self, row):
        return self.make(row)


class Stream(IterableDataset):
    def __init__(self, dataset):
        self.dataset = dataset

    def __iter__(self):
        return iter(self.dataset)


@pytest.fixture(scope="module")
def tensors(images):
    return TensorDataset(torch.tensor(images[:20, None]), torch.arange(20))


def test_every_kind_of_torch_data_gives_the_labels_in_order(labeler, images, expected, tensors):
    def as_dict(batch):
        return {"pixel_values": torch.stack([one for one, _ in batch]), "labels": [0] * len(batch)}

    for data in (
        tensors,
        Stream(tensors),
        Samples(lambda row: (Image.fromarray(images[row]), "seven")),
        Samples(lambda row: {"scan": tensors[row][0], "label": 1, "path": "x.png"}),
        Samples(lambda row: (images[row].tolist(), [0, 1])),
        Samples(lambda row: ([tensors[row][0]] * 2, torch.eye(3)[0])),
        list(tensors),
        DataLoader(tensors, batch_size=8),
        DataLoader(tensors, batch_size=8, collate_fn=list),
        DataLoader(tensors, batch_size=None),
        DataLoader(tensors, batch_size=8, shuffle=True, drop_last=True),
        DataLoader(tensors, batch_size=3, collate_fn=as_dict),
        DataLoader(Stream(tensors), batch_size=8),
    ):
        labels = labeler.label(data, embeddings=True)
        np.testing.assert_allclose(labels.embedding, expected.embedding[:20], atol=1e-5)
        assert labels.id == expected.id[:20]


def test_a_loaders_part_keeps_the_indices_of_its_dataset(labeler, expected, tensors):
    labels = labeler.label(DataLoader(tensors, sampler=SubsetRandomSampler([9, 2, 4])))
    assert labels.id == ["2", "4", "9"]
    np.testing.assert_array_equal(labels.cluster, expected.cluster[[2, 4, 9]])


def test_a_sample_that_raises_is_its_own_error(labeler, images):
    errors = labeler.label(Samples(lambda row: images[:19][row])).error
    assert errors[:19] == [""] * 19
    assert "IndexError" in errors[19]


def test_a_hugging_face_data_set(labeler, images, expected, encode, tiff, tmp_path):
    (tmp_path / "a.png").write_bytes(encode(images[0]))
    cells = [{"path": str(tmp_path / "a.png")}, {"bytes": tiff(images[1])}, {"bytes": b"?"}]
    data = datasets.Dataset.from_dict(
        {"label": [1, 2, 3], "scan": [{"path": None, "bytes": None} | one for one in cells]}
    )
    data = data.cast_column("scan", datasets.Image()).select([2, 1, 0])
    assert labeler.label(data).cluster.tolist() == [-1, *expected.cluster[[1, 0]]]
    fixed = data.select([1]).with_transform(lambda batch: {"pixel_values": [images[2]]})
    assert labeler.label(fixed).cluster == expected.cluster[2] != expected.cluster[1]
    with pytest.raises(InputError, match="splits train, test"):
        labeler.label(datasets.DatasetDict(train=data, test=data))
