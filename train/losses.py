"""Per-sample losses."""

from torch import Tensor


def mean_squared_error(values: Tensor, targets: Tensor) -> Tensor:
    """(N,) squared differences averaged over each sample's elements: eq. 6 and eq. 7.

    The paper prints sums. With those, the pixels outweigh the code and clustering barely moves.
    """
    return (values - targets).square().flatten(1).mean(1)
