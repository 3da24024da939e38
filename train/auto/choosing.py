"""The proposal that the others agree with most. Other merits settle near ties."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import entropy

from ..clustering.graph import Codes, Graph, Partition, overlaps
from ..clustering.linear import TOLL, Ridge
from .recipe import Recipe

ROOMY = 10  # dimensions. In fewer, a straight border is no sign of a real one.
WEAK_VIEW = 0.1  # added to a view's predictability, so that one with none has no say


def chosen(
    proposals: list[Partition],
    graph: Graph,
    ridge: Ridge,
    learned: Codes | None,
    views: Sequence[Codes],
    recipe: Recipe,
) -> Partition:
    k = int(max(one.max() for one in proposals) + 1)
    proposals = [one for one in proposals if one.max() + 1 == k]
    cut = np.median([1 - graph.sureness(one).mean() for one in proposals])
    # A network spreads its codes evenly. So either the graph cuts cleanly, or k-means knows best.
    is_blended = cut > recipe.blended_above
    cleanness = recipe.cleanness if learned is None or is_blended else recipe.learned_cleanness
    linearity = recipe.predictability * min(1, ridge.axis_count / ROOMY) ** 2
    of_views = list(map(Ridge, views))

    def merit(proposal: Partition) -> float:
        flows = graph.flows(proposal)
        leaks = 1 - flows.diagonal() / (flows.sum(1) + TOLL * graph.node_weight)
        total = np.mean([overlaps(proposal, other, k) for other in proposals])
        total -= cleanness * np.log(leaks).mean()
        total -= linearity * np.log1p(-ridge.predictability(proposal).clip(max=0.999)).mean()
        total += recipe.evenness * entropy(np.bincount(proposal), base=max(k, 2))
        if learned is not None and is_blended:
            total -= (
                len(learned) / k / recipe.members_a_weight * np.log(_scatter(learned, proposal))
            )
        if of_views:
            shown = np.clip([view.predictability(proposal).mean() for view in of_views], 0, 1)
            total += recipe.shown_by_each_view * np.log(shown + WEAK_VIEW).mean()
        return float(total)

    return max(proposals, key=merit)


def _scatter(codes: Codes, partition: Partition) -> float:
    """The mean squared distance from a code to its part's mean."""
    parts = (codes[partition == part] for part in range(partition.max() + 1))
    return sum(float(part.var(0).sum()) * len(part) for part in parts) / len(codes) + 1e-12
