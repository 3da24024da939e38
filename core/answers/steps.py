"""One thing that a person has done, as the answers file holds it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel

from .keys import Picture

CODES_A_SPLIT = 200

StepKey = tuple[int, float]  # its number and time, since a restored file uses numbers again


class Mark(NamedTuple):
    picture: Picture
    name: str | None  # None takes an answer back. In an audit, it is the prediction.
    asked: bool = False  # by `next`, so it was not picked for being wrong
    group: int | None = None  # that a split has moved it to
    action: str = "answer"  # of its step

    @property
    def is_example(self) -> bool:
        return self.action == "examples"


class Edit(BaseModel):
    """Groups are numbered as in the first guess. Those that splits make come after them."""

    names: dict[int, str] = {}
    joins: dict[int, int] = {}  # from one group into another
    renames: dict[str, str] = {}  # of classes, with their answers
    table_rows: list[str] = []  # hashes of the edited rows that the answers came from
    answered: float = 0  # the share of the pile, when an audit was drawn


@dataclass(frozen=True)
class Step:
    action: str  # answer, aside, examples, audit, name, rename, merge or split
    guess: str  # the id of the model whose clusters were the first guess
    marks: list[Mark] = field(default_factory=list)
    edit: Edit = field(default_factory=Edit)

    @property
    def marks_with_codes(self) -> list[Mark]:
        """Those whose embeddings are kept, for when the pile is another."""
        some = self.marks[:: 1 + len(self.marks) // CODES_A_SPLIT]
        return {"answer": self.marks, "split": some}.get(self.action, [])

    def answers_for(self, guess: str) -> bool:
        """Whether its marks replace earlier answers. Examples hold only for their own training."""
        return self.action in ("answer", "aside") or (self.action, self.guess) == (
            "examples",
            guess,
        )

    def regroups(self, guess: str) -> bool:
        return self.action in ("name", "rename", "merge", "split") and self.guess == guess


class Saved(BaseModel):
    """How a model came from its first guess."""

    guess: str
    guess_names: list[str]
    guess_heads: list[dict[str, object]]  # each view's config
    groups: list[int | None]  # of each cluster; None for a class that only answers have made
    names: list[str]
    answered: list[int]  # how many samples in each cluster
    steps: str  # a checksum of those that it has learned from
