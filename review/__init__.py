"""A person's answers turn a model's first guess into right labels."""

from typing import TYPE_CHECKING

from ..core.lazy_names import lazy_names

if TYPE_CHECKING:
    from .app.server import ReviewApp as ReviewApp
    from .board.standing import Cluster as Cluster
    from .correcting import Correction as Correction
    from .estimate import Estimate as Estimate
    from .lists import Mistake as Mistake
    from .review import Review as Review

# Imported on first use, so that the app's first screen does not wait for torch.
_HOMES = {
    "Cluster": ".board.standing",
    "Correction": ".correcting",
    "Estimate": ".estimate",
    "Mistake": ".lists",
    "Review": ".review",
    "ReviewApp": ".app.server",
}

__getattr__, __dir__ = lazy_names(__name__, _HOMES)
