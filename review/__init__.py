"""A person's answers turn a model's first guess into right labels."""

from .correcting import Correction
from .estimate import Estimate
from .lists import Mistake
from .review import Review

__all__ = ["Correction", "Estimate", "Mistake", "Review"]
