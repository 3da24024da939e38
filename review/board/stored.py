"""The last catalogue and forecast in MODEL.run, for a quick start."""

import json
import zipfile
from contextlib import suppress
from dataclasses import fields
from typing import Any

import numpy as np

from ...core.answers.last_pile import in_run_folder
from ...core.cache import code_key
from ...core.files import replacing
from ...core.model.model_folder import StrPath, run_folder
from .catalogue import Catalogue
from .forecast import Forecast


def store(model: StrPath, record: Catalogue | Forecast, origin: object) -> None:
    """`origin` says what it was made from. Only the same one gets it back."""
    values: dict[str, Any] = {one.name: getattr(record, one.name) for one in fields(record)}
    arrays: dict[str, Any] = {n: one for n, one in values.items() if isinstance(one, np.ndarray)}
    facts = json.dumps({name: one for name, one in values.items() if name not in arrays}).encode()
    with suppress(OSError), replacing(in_run_folder(model, _file_of(type(record)))) as out:
        np.savez(out, maker=_maker(origin), facts=np.frombuffer(facts, np.uint8), **arrays)


def load[Record: (Catalogue, Forecast)](
    model: StrPath, kind: type[Record], origin: object
) -> Record | None:
    with (
        suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
        np.load(run_folder(model) / _file_of(kind)) as stored,
    ):
        if stored["maker"] == _maker(origin):
            facts = json.loads(stored["facts"].tobytes())
            return kind(**facts, **{n: stored[n] for n in stored if n not in ("maker", "facts")})
    return None


def _file_of(kind: type) -> str:
    return f"{kind.__name__.lower()}.npz"


def _maker(origin: object) -> str:
    return ascii([code_key("review.board"), origin])
