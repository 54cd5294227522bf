"""What a model declares about itself. It stands beside the model, and is read without importing its libraries."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

ByEffort = tuple[float, float, float]
"""At `quick`, `standard` and `paper`."""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """The least that a study must hold."""

    years: float = 0
    """Years of readings that some well must have in the training period."""
    wells: int = 1
    """How many wells must have them."""
    drivers: tuple[str, ...] = ()
    or_source: bool = False
    """True if another study to learn from will do instead. The model then checks that one itself."""


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Seconds on one core, for weekly readings and 12 leads: between those of a fast and a slow processor."""

    start: float
    """Imports and compilation."""
    fit: ByEffort
    """One fit: for each well, or for all wells together if there are `parts`."""
    origin: ByEffort
    """The forecasts from one origin of one well, in one weather mode."""
    tables: ByEffort = (0, 0, 0)
    """Those that come from a sample of the wells."""
    full: ByEffort = (1, 1, 1)
    """A fit on fewer training steps than these is shorter."""
    batch: ByEffort = (1, 1, 1)
    """A fit on fewer training steps than these has smaller batches too."""
    parts: ByEffort | None = None
    """How many seeds or folds of the fit can run side by side."""
    wells_per_task: int | None = None
    """For a fit per well, if it is not the usual block."""
    gpu: tuple[float, float] | None = None
    """How many cores' work an H100 does, in fitting and in forecasting."""
    reads_window: bool = False
    """True if its time follows the length of the window that it reads."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    """A model's name and looks, what it needs, and what it can do. Only `name` and `title` must be given.

    >>> Facts(name="drift", title="Last year's trend", uses_future=False).members
    {}
    """

    name: str
    """As in `--models`: small letters, digits, `-` and `_`."""
    title: str
    short_title: str = ""
    """What stands before the title of a member or a variant."""
    colour: str = "#d9822b"
    dash: str = "solid"
    """Its line in charts, as Plotly names it."""
    needs: Needs = Needs()
    refits: bool = False
    """True for a cheap model that holds nothing back: it is fitted again before the test period is
    forecast, and once more on the whole record for outlooks and what-ifs."""
    uses_future: bool = True
    """False if both weather modes give the same forecast, which is then made and stored once."""
    members: Mapping[str, str] = field(default_factory=dict)
    """Titles, by name, of the forecasts that come with the model and are scored as `model/member`."""
    variants: Mapping[str, str] = field(default_factory=dict)
    """Titles, by name, of separate trainings, which are made only when `model/variant` is named."""
    explains: Mapping[str, str] = field(default_factory=dict)
    """The tables that `Model.explain` gives, each with a sentence on how to read it."""
    cost: Cost | None = None
    """For a model that takes minutes: training then says how long it will take."""
    panels: str = ""
    """The module that draws its own panels, with `for_network(run)` and optionally `for_well(run, well)`."""
