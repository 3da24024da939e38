"""The first step of a fit: the data is checked, sampled and loaded."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.inputs.intake import AnyPreparation, Intake
from ...core.inputs.reading import NOTHING_STATED, Stated
from ...core.inputs.spreading import Spreading
from ...core.inputs.vectors import VectorPreparation
from ...core.sources.graph_source import GraphSource
from ...core.sources.source import Source
from ...core.sources.spread_source import for_model
from ...core.sources.view_columns import columns_of, presence
from ..data.guidance import Guidance, read_guidance
from ..data.inspection import ReadSummary, Seen, check_linked, look_at
from ..data.loading import Loaded, join_loaded, load_view
from ..data.training_set import TrainingSet
from ..graphs.links import Links
from ..graphs.weighing import choose_spreading
from ..networks.pretrained import PretrainedEncoder
from ..networks.view_model import check_size
from .context import Context
from .frozen_features import embed
from .settings import Settings

MAX_IMAGES = 100_000
MAX_IMAGES_FROZEN = 8_000  # a quarter of an hour on two cores
DRAFT_CLUSTERS = 6  # that a graph's edges are weighed by, if k is not given

log = logging.getLogger("dcspc")


@dataclass(frozen=True)
class ViewPlan:
    preparation: AnyPreparation
    frozen: PretrainedEncoder | None = None  # its features are loaded in place of the pixels


@dataclass(frozen=True)
class Roster:
    """Which of the source's samples a fit has drawn, and what came of reading them."""

    total: int
    rows: list[int]
    ids: list[str]
    errors: list[str]  # "" for a readable one
    present: NDArray[np.bool_]  # (readable, views)

    @property
    def is_readable(self) -> NDArray[np.bool_]:
        return np.array([not error for error in self.errors])


@dataclass(frozen=True)
class Samples:
    intake: Intake
    roster: Roster
    data: TrainingSet  # the readable ones
    guidance: Guidance
    frozen: dict[int, PretrainedEncoder]  # by view
    checks: list[NDArray[Any]]  # a few prepared inputs of each view, to check an export on
    links: Links | None  # of a graph


Planner = Callable[[dict[str, Seen], Context], dict[str, ViewPlan]]


def load(source: Source, settings: Settings, plan: Planner, context: Context) -> Samples:
    progress = context.progress
    _check_views(len(source.views()), settings)
    settings.check_count(len(source), "samples" if source.views() else "images")
    guidance = _guidance(source, settings)
    stated = Stated.of(settings.value_range, settings.bands, settings.frame)
    graph = _graph_in(source, settings)
    if spreading := graph and _spreading(graph, settings, context):
        source = for_model(source, spreading)
    plans = plan(look_at(source, stated, progress), context)
    intake = Intake({name: one.preparation for name, one in plans.items()})
    frozen = {view: one.frozen for view, one in enumerate(plans.values()) if one.frozen}

    limit = settings.max_images or (MAX_IMAGES_FROZEN if frozen else MAX_IMAGES)
    rows = _draw(len(source), limit, guidance, context, intake.noun)
    drawn = source.subset(rows)
    columns = columns_of(drawn, intake.names)
    views = [_load_view(*view, context) for view in zip(columns, plans.values(), strict=True)]
    prepared, errors = join_loaded(views, presence(drawn, intake.names), intake)
    progress.say(ReadSummary(intake, prepared.present, errors, drawn.passed_over_text()))
    settings.check_count(len(prepared), f"readable {intake.noun}")
    check_linked(prepared.present, intake.names, settings.n_clusters or 2)

    roster = Roster(len(source), rows, drawn.ids(), errors, prepared.present)
    data = TrainingSet(prepared.views, context.device, prepared.present, intake.of_bands)
    links = None
    if graph and spreading:
        links = Links(graph, spreading, np.array(rows)[roster.is_readable].tolist())
        data = data.unscaled()
    guidance = guidance.among(rows, roster.ids, errors)
    settings.check_count(len(data.first_copies.unique()), f"different {intake.noun}")
    if settings.needs_every_view:
        _check_complete(len(data.complete_rows()), settings)
    checks = [
        column.prepared_sample(how, check_size(how))
        for column, how in zip(columns, intake.preparations, strict=True)
    ]
    return Samples(intake, roster, data, guidance, frozen, checks, links)


def _graph_in(source: Source, settings: Settings) -> GraphSource | None:
    """Unless the method has no use for it."""
    if not isinstance(source, GraphSource):
        if settings.edges == "always":
            raise InputError(
                f"{settings.method} needs a graph. Give --edges FILE, an .npz with features and "
                "edges0, edges1, ..., or in Python a dict with those keys."
            )
        return None
    if settings.edges == "never":
        log.warning("%s leaves the data's edges out. --method auto uses them.", settings.method)
        return None
    settings.check_graph(len(source))
    return source


def _spreading(graph: GraphSource, settings: Settings, context: Context) -> Spreading:
    (how,) = look_at(graph, NOTHING_STATED, context.progress).values()
    assert isinstance(how, VectorPreparation)
    k, seed = int(settings.n_clusters or DRAFT_CLUSTERS), context.seed % 2**32
    return choose_spreading(graph, how, k, partial(settings.node_width, k), seed, context.progress)


def _load_view(column: Source, plan: ViewPlan, context: Context) -> Loaded:
    if plan.frozen and plan.preparation.kind == "image":
        return embed(column, plan.preparation, plan.frozen, context.progress)
    return load_view(column, plan.preparation, context.folder, context.progress)


def _draw(total: int, limit: int, guidance: Guidance, context: Context, noun: str) -> list[int]:
    drawn = np.random.default_rng(context.seed).permutation(total)[:limit]
    rows: list[int] = np.union1d(drawn, guidance.rows).tolist()
    if total > len(rows):
        context.progress.say(
            f"Fitting on a random {len(rows):,} of the {total:,} {noun} (--max-images). "
            "dcspc label labels them all."
        )
    return rows


def _guidance(source: Source, settings: Settings) -> Guidance:
    given = settings.get_params(deep=False)
    guidance = read_guidance(source, given.get("examples"), given.get("pairs"))
    guidance.check_fits(settings.n_clusters)
    if settings.needs_guidance and not guidance.counts:
        raise InputError(
            f"{settings.method} needs --pairs or --examples. Without either, use --method dec."
        )
    return guidance


def _check_views(count: int, settings: Settings) -> None:
    if settings.views == "one" and count > 1:
        raise InputError(
            f"{settings.method} takes one view, and the data has {count}. Give one, or use "
            "--method auto or a multi-view method."
        )
    if settings.views == "several" and count < 2:
        raise InputError(
            f"{settings.method} needs two or more views. Give --view NAME=DIR for each, an .npz "
            "with view0, view1, ..., or in Python a dict from each view's name to its data."
        )


def _check_complete(count: int, settings: Settings) -> None:
    if count < settings.k:
        raise InputError(
            f"{settings.method} clusters the samples that have every view, and only "
            f"{count} do. Use --method auto."
        )
