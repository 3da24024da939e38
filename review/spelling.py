"""Names that differ only in letter case are one, as they were first spelt."""

from collections.abc import Iterable

from ..core.naming import cleaned_name


class Spelling:
    def __init__(self, known: Iterable[str]) -> None:
        self._seen = {name: name for name in known}
        self._known = {name.casefold(): name for name in self._seen}

    def __call__(self, given: object, subject: str) -> str:
        if (written := str(given)) not in self._seen:
            name = cleaned_name(written, subject)
            self._seen[written] = self._known.setdefault(name.casefold(), name)
        return self._seen[written]
