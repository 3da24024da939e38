"""A frozen encoder behind the feature store, so that it sees each picture once."""

import hashlib
import threading
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..inputs.reading import Pixels
from .encoder_digest import encoder_digest
from .feature_store import FeatureStore
from .runtime import Runtime

FEATURES = "features"  # in a graph: before they are centred on any one training set

Features = NDArray[np.float32]
Encode = Callable[[Pixels], Features]


class StoredEncoder:
    """A picture is known by its prepared pixels, whatever its file's name or form.

    The encoder is known by `identity`, a hash of what it computes, and by `trial`, the very bits
    that it gives for a fixed pattern, which tell runtimes and devices apart. So features are shared
    just where they would come out the same, and no label depends on what the store holds.
    """

    def __init__(self, encode: Encode, identity: bytes, trial: Features, batch_size: int) -> None:
        self.batch_size = batch_size  # that `encode` does best with
        self._encode, self._size, self.key = encode, len(trial), identity + trial.tobytes()
        self.store = FeatureStore()
        self.reused = 0  # pictures that were not encoded
        self._counting = threading.Lock()

    @classmethod
    def of(cls, runtime: Runtime, graph: bytes) -> Self:
        """`runtime` runs `graph`, whose last output must be the features."""
        # On a CPU, fp16 rounds by its batch, which depends on what the store lacks.
        singly = runtime.one_image_a_call or (runtime.precision, runtime.device) == ("fp16", "cpu")

        def encode(pixels: Pixels) -> Features:
            return runtime.run(pixels, [FEATURES], singly)[FEATURES]

        identity = encoder_digest(graph) + bytes([singly])
        return cls(encode, identity, runtime.trial[-1][0], runtime.batch_size)

    def __call__(self, pixels: Pixels) -> Features:
        keys = [hashlib.sha256(np.ascontiguousarray(one).data).digest() for one in pixels]
        known = self.store.get(self.key, keys)
        if missing := [row for row, key in enumerate(keys) if key not in known]:
            encoded = zip(missing, self._encode(pixels[missing]), strict=True)
            fresh = {keys[row]: one.tobytes() for row, one in encoded}
            self.store.put(self.key, fresh)
            known |= fresh
        with self._counting:
            self.reused += len(keys) - len(missing)
        return self.unpack([known[key] for key in keys])

    def unpack(self, values: list[bytes]) -> Features:
        return np.frombuffer(bytearray().join(values), np.float32).reshape(-1, self._size)
