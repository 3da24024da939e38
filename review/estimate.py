"""How right the labels are, by a random sample."""

from dataclasses import dataclass

from scipy.stats import binomtest

from ..core.answers.book import Book


@dataclass(frozen=True)
class Estimate:
    """Of the whole pile, as it stood when the audit was drawn. The interval is of 95%."""

    accuracy: float
    low: float
    high: float
    audited: int
    right: int  # of those, before they were answered

    def __str__(self) -> str:
        return (
            f"About {self.accuracy:.1%} of the labels are right ({self.low:.1%} to "
            f"{self.high:.1%}). In the audit, {self.right:,} of {self.audited:,} were."
        )


def estimate_of(book: Book) -> Estimate | None:
    """By the latest audit that has answers. What was answered before it counts as right."""
    given = {one.picture.pixels: one.name for one in book.answers() if one.asked}
    for audit in reversed(book.audits):
        if found := [given[key] == name for key, name in audit.predicted.items() if key in given]:
            test = binomtest(sum(found), len(found))
            shares = (test.statistic, *test.proportion_ci())
            accuracy, low, high = (float(1 - (1 - audit.answered) * (1 - one)) for one in shares)
            return Estimate(accuracy, low, high, len(found), sum(found))
    return None
