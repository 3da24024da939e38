"""Data in other libraries' containers. None of them is imported: the caller has done that."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..decoding.arrays import as_array
from ..errors import ImageError, InputError, first_line
from ..inputs.images import Items
from ..machine import MEBIBYTE
from .folder_source import is_image
from .source import Chunk, Index, MemorySource, Source, spread

IMAGE_KEYS = ("pixel_values", "image", "img", "images", "x", "input", "features")
CHUNK_BYTES = 16 * MEBIBYTE  # of items that come decoded
WEIGHED = 4  # items, to tell how many that is


class IndexedSource(Source):
    """Items are fetched when they are needed, and their ids are their indices."""

    def __init__(self, indices: Sequence[int], fetch: Callable[[list[int]], Items]) -> None:
        self._indices, self._fetch = indices, fetch

    def __len__(self) -> int:
        return len(self._indices)

    def fitting(self, size: int) -> int:
        return min(size, self._most_in_a_chunk)

    @cached_property
    def _most_in_a_chunk(self) -> int:
        some = (self._fetch([self._indices[row]])[0] for row in spread(len(self), WEIGHED))
        return max(1, CHUNK_BYTES // max([1, *map(bytes_held_by, some)]))

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        for first in range(start, len(self), size):
            indices = list(self._indices[first : first + size])
            yield Chunk(list(map(str, indices)), self._fetch(indices))

    def subset(self, rows: Sequence[int]) -> Source:
        return IndexedSource([self._indices[row] for row in rows], self._fetch)

    def index(self) -> Index:
        turn = threading.Lock()  # a data set need not be safe for threads

        def item(row: int) -> Any:
            with turn:
                return self._fetch([self._indices[row]])[0]

        return Index(self.ids(), item)

    def ids(self) -> list[str]:
        return list(map(str, self._indices))


def from_library(data: Any) -> Source | None:
    if _is(data, "pandas", "DataFrame"):
        from .table_source import from_frame

        return from_frame(data)
    if _is(data, "scipy.sparse", "sparray") or _is(data, "scipy.sparse", "spmatrix"):
        rows = (data if data.ndim == 2 else data.reshape(1, -1)).tocsr()
        return IndexedSource(range(rows.shape[0]), lambda some: _dense(rows[some]))
    if _is(data, "datasets", "DatasetDict") or _is(data, "datasets", "IterableDatasetDict"):
        raise InputError(
            f"The data set has the splits {', '.join(map(str, data))}. Give one of them."
        )
    if _is(data, "datasets", "Dataset"):
        return _from_hugging_face(data)
    if (inputs := iterable_inputs(data)) is not None:
        return MemorySource(list(inputs))
    if _is(data, "torch.utils.data", "DataLoader"):
        return _from_loader(data)
    is_like_one = hasattr(data, "__getitem__") and not any(
        hasattr(data, name) for name in ("__iter__", "__array__", "columns")
    )
    if is_like_one or _is(data, "torch.utils.data", "Dataset"):
        return _from_dataset(range(_length_of(data)), data.__getitem__)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):  # Arrow, Polars and others
        import pyarrow

        from .table_source import from_arrow

        return from_arrow(pyarrow.table(data))
    return None


def iterable_inputs(data: Any) -> Iterable[Any] | None:
    """Give the inputs of an `IterableDataset` or its loader as they come, or else None."""
    if _is(data, "torch.utils.data", "IterableDataset") or _is(data, "datasets", "IterableDataset"):
        return map(kept, map(_input_of, data))
    is_loader = _is(data, "torch.utils.data", "DataLoader")
    if is_loader and _is(data.dataset, "torch.utils.data", "IterableDataset"):
        inputs = map(kept, map(_input_of, data))
        return inputs if data.batch_sampler is None else chain.from_iterable(inputs)
    return None


def kept(item: Any) -> Any:
    """Copy what an iterator gives, since it may fill one buffer, or seek in one file, again."""
    if isinstance(item, Mapping):
        return {name: kept(one) for name, one in item.items()}
    if isinstance(item, Image.Image):
        return item.copy() if getattr(item, "is_animated", False) else item
    is_array = isinstance(item, np.ndarray) or hasattr(item, "data_ptr")  # or a tensor
    return as_array(item).copy() if is_array else item


def bytes_held_by(item: object) -> int:
    """Estimate the memory that an item takes, or will once it has been read."""
    if isinstance(item, Mapping):
        return sum(map(bytes_held_by, item.values()))
    if isinstance(item, Image.Image):
        return 4 * item.width * item.height
    return len(item) if isinstance(item, bytes) else int(getattr(item, "nbytes", 0))


def _is(data: object, module: str, name: str) -> bool:
    # A user's own datasets.py may be what is loaded under that name.
    kind = getattr(sys.modules.get(module), name, None)
    is_theirs = isinstance(kind, type) and kind.__module__.startswith((f"{module}.", "pandas"))
    return is_theirs and isinstance(data, kind)  # type: ignore[arg-type]


def _dense(rows: Any) -> NDArray[Any]:
    return np.asarray(rows.toarray())


def _from_hugging_face(data: Any) -> Source:
    """Images are read from their files, by the same code as any other."""
    if data.format["type"] == "custom":  # it has a transform
        return _from_dataset(range(len(data)), data.__getitem__)
    names = [name for name, kind in data.features.items() if _is(kind, "datasets", "Image")]
    if len(names) > 1:
        raise InputError(
            f"The data set has the image columns {', '.join(names)}. Give one, with "
            "select_columns, or give each as a view."
        )
    if names:
        column = data.with_format("arrow").select_columns(names)

        def files(rows: list[int]) -> Items:
            return [one and (one["bytes"] or one["path"]) for one in column[rows][0].to_pylist()]

        return IndexedSource(range(len(data)), files)
    if any(key in data.features for key in IMAGE_KEYS[:4]):
        return _from_dataset(range(len(data)), data.with_format("numpy").__getitem__)
    from .table_source import from_arrow

    return from_arrow(data.with_format("arrow")[:])


def _from_loader(loader: Any) -> Source:
    """Shuffling and `drop_last` are undone, or no label could be matched to its sample."""
    dataset, is_batched = loader.dataset, loader.batch_sampler is not None
    batches = loader.batch_sampler if is_batched else loader.sampler
    sampler = getattr(batches, "sampler", None if is_batched else batches)
    if sampler is None:
        indices = sorted({int(index) for batch in batches for index in batch})
    elif _is(sampler, "torch.utils.data", "RandomSampler") or hasattr(sampler, "weights"):
        indices = list(range(_length_of(dataset)))
    else:
        indices = list(map(int, sampler))
        is_shuffled = getattr(sampler, "shuffle", False) or hasattr(sampler, "generator")
        indices = sorted(set(indices)) if is_shuffled else indices
    if is_batched and loader.collate_fn is not sys.modules["torch.utils.data"].default_collate:

        def collated(index: int) -> Any:
            batch = loader.collate_fn([sample := dataset[index]])
            is_left_as_it_is = isinstance(batch, list | tuple) and batch[0] is sample
            return sample if is_left_as_it_is else _input_of(batch)[0]

        return _from_dataset(indices, collated)
    whole = from_library(dataset) if _is(dataset, "datasets", "Dataset") else None
    return whole.subset(indices) if whole else _from_dataset(indices, dataset.__getitem__)


def _length_of(dataset: Any) -> int:
    if not hasattr(dataset, "__len__"):
        raise InputError(
            "The Dataset has no length. Give it __len__, or make it an IterableDataset."
        )
    return len(dataset)


def _from_dataset(indices: Sequence[int], get: Callable[[int], Any]) -> Source:
    def item(index: int) -> Any:
        try:
            sample = get(index)
        except Exception as error:  # the user's code, mostly on a damaged file
            return ImageError(f"the data set raised {type(error).__name__}: {first_line(error)}")
        return _input_of(sample)

    return IndexedSource(indices, lambda some: list(map(item, some)))


def _input_of(sample: Any) -> Any:
    """Without the label or the name that comes with it."""
    if isinstance(sample, Mapping):
        keys = [key for key in IMAGE_KEYS if key in sample][:1]
        if not keys:
            ranks = {key: _rank(one) for key, one in sample.items()}
            keys = [key for key, rank in ranks.items() if rank == max(ranks.values())]
        if len(keys) != 1:
            raise InputError(
                f"A sample has the keys {', '.join(map(str, sample))}. Call its image `image`."
            )
        sample = sample[keys[0]]
    elif isinstance(sample, tuple | list) and not _depth(sample):
        return _input_of(max(sample, key=_rank, default=None))
    return as_array(sample) if hasattr(sample, "__array__") or _depth(sample) else sample


def without_label(item: Any) -> Any:
    """An item of a list may be such a pair as a data set gives."""
    return _input_of(item) if isinstance(item, tuple) and item else item


def _depth(value: object) -> int:
    """Of nested lists of numbers, or 0."""
    if not isinstance(value, list | tuple) or not value:
        return 0
    if all(isinstance(one, Number) for one in value):
        return 1
    depths = {_depth(one) for one in value}
    return (
        depths.pop() + 1
        if len(depths) == 1 and 0 not in depths and len(set(map(len, value))) == 1
        else 0
    )


def _rank(value: object) -> float:
    """How much it looks like an input. Of an image and its mask, the first counts."""
    if isinstance(value, str | os.PathLike):
        return 1.5 if is_image(os.fspath(value)) else 0.5
    if isinstance(value, list | tuple) and not _depth(value):  # such as two crops of one image
        return max(map(_rank, value), default=0)
    if isinstance(value, bytes | Image.Image):
        return 2
    return min(2, getattr(value, "ndim", None) or _depth(value))
