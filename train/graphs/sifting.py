"""Which sets of edges are worth following at all."""

from scipy import sparse

from ..clustering.graph import Codes
from .measures import assortativity, draft, is_noise, reliability, support

Sets = dict[str, sparse.csr_array]

LEAST_SUPPORT = 4.0  # standard errors
FEWEST_TO_JUDGE = 8  # features
FAINT_BELOW = 0.095  # in reliability
# Clear features lose by edges that keep to their clusters less than this. The noise of more
# neighbours than a few averages out, so there less will do.
LEAST_ASSORTATIVITY, FEW_NEIGHBOURS = 0.3, 4


def useful_sets(sets: Sets, own: Codes, sample: Codes, k: int, seed: int) -> tuple[Sets, bool]:
    """And whether the features are faint. `own` has all nodes, and `sample` all columns."""
    useful = {name: one for name, one in sets.items() if support(one, own[:, :k]) > LEAST_SUPPORT}
    if sample.shape[1] < FEWEST_TO_JUDGE:
        return useful, False
    if not useful and is_noise(sample, k):  # the edges are all that there is to go by
        return {name: one for name, one in sets.items() if one.nnz}, True
    if (clearness := reliability(sample, k, seed)) < FAINT_BELOW:
        return useful, True
    clusters = draft(own, k, seed)

    def helps(edges: sparse.csr_array) -> bool:
        crowd = max(1, edges.nnz / len(own) / FEW_NEIGHBOURS)
        return bool(assortativity(edges, clusters) / clearness * crowd**0.5 >= LEAST_ASSORTATIVITY)

    return {name: one for name, one in useful.items() if helps(one)}, False
