"""Joining many small pieces into fewer parts, two at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from .graph import Partition
from .linear import TOLL, Ridge

Table = NDArray[np.float64]  # (P, P), and the rows and columns of two parts add up when they join


def by_edges(flows: Table, power: float) -> Iterator[tuple[Partition, list[Table]]]:
    """The two with most edges for their sizes join. A lower `power` spares small ones longer."""

    def affinity(flows: Table) -> Table:
        sizes = flows.sum(1) ** power
        # With no edge left, small parts join.
        densities: Table = (flows + 1e-3) / np.outer(sizes, sizes)
        return densities

    return _merges(affinity, [flows])


def by_prediction(ridge: Ridge, pieces: Partition) -> Iterator[tuple[Partition, list[Table]]]:
    """The two whose joining loses least of the parts' summed predictability."""

    def of_unions(table: Table) -> Table:
        unions: Table = table.diagonal() + table.diagonal()[:, None] + 2 * table
        return unions

    def affinity(explained: Table, total: Table) -> Table:
        own = explained.diagonal() / (total.diagonal() + TOLL)
        gains: Table = of_unions(explained) / (of_unions(total) + TOLL) - own - own[:, None]
        return gains

    return _merges(affinity, list(ridge.moments(pieces)))


def by_edges_and_scatter(tables: list[Table]) -> Iterator[tuple[float, int, int]]:
    """Each join's cost, which never falls, and a piece of either side.

    That is the scatter which it adds, as in Ward's linkage, over the root of the density of the
    edges between the two. The tables are the flows, the products of the pieces' summed codes, and
    on their diagonals the pieces' volumes and sizes.
    """
    pieces, highest = list(range(len(tables[0]))), 0.0
    while len(pieces) > 1:
        flows, products, volumes, sizes = tables[0], tables[1], *map(np.diagonal, tables[2:])
        means = products / np.outer(sizes, sizes)
        apart = (means.diagonal() + means.diagonal()[:, None] - 2 * means).clip(0)
        densities = (flows + 1) / np.sqrt(np.outer(volumes, volumes))
        costs = apart / (1 / sizes + 1 / sizes[:, None]) / np.sqrt(densities)
        np.fill_diagonal(costs, np.inf)
        kept, gone = sorted(divmod(int(costs.argmin()), len(costs)))
        yield (highest := max(highest, costs[kept, gone])), pieces[kept], pieces.pop(gone)
        tables = [_joined(_joined(table, kept, gone).T, kept, gone).T for table in tables]


def down_to(k: int, merges: Iterator[tuple[Partition, list[Table]]]) -> Partition:
    return next(owners for owners, _ in merges if owners.max() < k)


def _merges(
    affinity: Callable[..., Table], tables: list[Table]
) -> Iterator[tuple[Partition, list[Table]]]:
    """Each piece's owner and the owners' tables, at first and after each joining."""
    owners = np.arange(len(tables[0]))
    yield owners, tables
    while len(tables[0]) > 1:
        scores = affinity(*tables)
        np.fill_diagonal(scores, -np.inf)
        kept, gone = sorted(divmod(int(scores.argmax()), len(scores)))
        tables = [_joined(_joined(table, kept, gone).T, kept, gone).T for table in tables]
        owners = np.where(owners == gone, kept, owners - (owners > gone))
        yield owners, tables


def _joined(table: Table, kept: int, gone: int) -> Table:
    rows = np.delete(table, gone, 0)
    rows[kept] += table[gone]
    return rows
