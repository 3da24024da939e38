from pathlib import Path
from typing import Annotated

from typer import Argument

from ..core.errors import InputError
from . import options
from .info import cluster_lines


def name(
    model: options.Model,
    names: Annotated[
        list[str],
        Argument(metavar="FILE | CLUSTER=NAME...", help="The report's file, or such as 3=rose."),
    ],
) -> None:
    """Name clusters. Those given one name act as one."""
    from ..core.naming import name_clusters

    is_file = len(names) == 1 and ("=" not in names[0] or Path(names[0]).is_file())
    print(cluster_lines(name_clusters(model, Path(names[0]) if is_file else _pairs(names))))


def _pairs(arguments: list[str]) -> dict[int, str]:
    pairs: dict[int, str] = {}
    for argument in arguments:
        cluster, equals, text = argument.partition("=")
        if not (equals and cluster.strip().isdecimal()):
            raise InputError(
                f"{argument} is not CLUSTER=NAME. Write it like 3=rose or '3=red rose'."
            )
        if pairs.setdefault(int(cluster), text) != text:
            raise InputError(f"Cluster {int(cluster)} is given two names. Give it one.")
    return pairs
