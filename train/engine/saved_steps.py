"""A step's result is kept in MODEL.run, under a key for all that it depends on."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError

from ...core.cache import code_key
from .groups import Groups
from .representation import Representation
from .runner import Run
from .tensor_files import Contents, digest, read_contents, read_facts, write_contents

Result = TypeVar("Result", Representation, Groups)


class SavedSteps:
    """Each key takes in the one before, so a change redoes its own step and those after it.

    Only a step's latest result is kept. Training stages have checkpoints besides.
    """

    def __init__(self, run: Run, method: str, settings: dict[str, Any], is_on: bool) -> None:
        self._run, self._settings = run, settings
        self._folder = run.folder / "steps" if is_on and run.folder else None
        self._key = digest(
            [code_key("train"), run.key, run.view_names, run.guidance.fingerprint, method]
        )

    def result(
        self, name: str, kind: type[Result], step: Callable[[], Result], unread: set[str]
    ) -> Result:
        """`unread` are the settings that neither this step nor an earlier one depends on."""
        run, read = self._run, {n: one for n, one in self._settings.items() if n not in unread}
        self._key = digest([self._key, name, read])
        path = self._folder and self._folder / f"{name}.safetensors"
        if path and (saved := self._saved_at(path)):
            run.progress.say(f"Resuming from the saved {name}.")
            run.go_on_from(saved.facts["run"])
            return kind.from_contents(Contents(saved.tensors, saved.facts["result"]), run.frozen)
        result = step()
        if path:
            tensors, facts = result.to_contents()
            facts = {"key": self._key, "run": run.record(), "result": facts}
            write_contents(path, Contents(tensors, facts))
        return result

    def _saved_at(self, path: Path) -> Contents | None:
        with suppress(FileNotFoundError, SafetensorError):  # the step makes it again
            if read_facts(path)["key"] == self._key:
                saved = read_contents(path, self._run.data.device.type)
                return saved if saved.facts["key"] == self._key else None  # or just replaced
        return None
