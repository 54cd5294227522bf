"""Every model by name, with what it needs. A model's own module is imported only to train or rerun it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from gwlcore.errors import InputError
from gwlcore.models.base import Model
from gwlcore.study.study import Study


@dataclass(frozen=True)
class Needs:
    years: float = 0
    """Years of readings that some well must have in the training period."""
    wells: int = 1
    """How many wells must have them."""
    drivers: tuple[str, ...] = ()
    or_source: bool = False
    """True if another study to learn from will do instead. The model then checks that one itself."""


@dataclass(frozen=True)
class Entry:
    path: str
    """`module:Class`, below `gwlcore.models`."""
    title: str
    needs: Needs = Needs()
    members: tuple[str, ...] = ()
    """Forecasts that come with the model and are scored as `model/member`."""
    variants: tuple[str, ...] = ()
    """Separate trainings, made only when `model/variant` is named."""


# In the order of training: the quick ones first, so that pages fill in early.
MODELS = {
    "persistence": Entry("persistence:Persistence", "No-change baseline"),
    "seasonal": Entry("seasonal:Seasonal", "Seasonal baseline"),
    "response": Entry("response.model:Response", "Aquifer response"),
    "stack": Entry(
        "stack.model:Stack",
        "Stack of six learners",
        Needs(years=2),
        members=("knn", "mlp", "cnn", "forest", "xgboost", "svr"),
    ),
    "nhits": Entry("nhits:NHits", "N-HiTS network", Needs(years=2), variants=("no-statics",)),
    "tft": Entry(
        "tft:Tft",
        "Temporal fusion transformer",
        Needs(years=2),
        variants=("no-statics", "no-levels", "no-statics-no-levels"),
    ),
    "bma": Entry("bma.model:Bma", "Bayesian model average", Needs(years=2), members=("elm", "svr", "forest")),
    "transfer": Entry(
        "transfer.model:Transfer",
        "Selective transfer",
        Needs(years=2, wells=2, or_source=True),
        members=("never", "always", "blend", "gate", "per-well"),
    ),
    "cnn": Entry(
        "cnn.model:Cnn",
        "CNN from weather alone",
        Needs(years=5, drivers=("precipitation_mm",)),
        members=("sinusoid",),
    ),
}
BASELINES = ("persistence", "seasonal")
ENSEMBLE = "ensemble"
SHORT_TITLES = {
    "stack": "Stack",
    "nhits": "N-HiTS",
    "tft": "Transformer",
    "bma": "Bayesian",
    "transfer": "Transfer",
    "cnn": "Weather alone",
}
"""What stands before the title of a member or a variant."""
PART_TITLES = {
    "knn": "Nearest neighbours",
    "mlp": "Dense network",
    "cnn": "Convolutional network",
    "forest": "Random forest",
    "xgboost": "Boosted trees",
    "svr": "Support vectors",
    "elm": "Extreme learning machine",
    "never": "Never",
    "always": "Always",
    "blend": "One blend",
    "gate": "Gate",
    "per-well": "Choice per well",
    "sinusoid": "Sinusoid baseline",
    "no-statics": "No well attributes",
    "no-levels": "No past levels",
    "no-statics-no-levels": "No attributes or past levels",
}


def model_class(name: str) -> type[Model]:
    return resolve_name(f"gwlcore.models.{MODELS[name.partition('/')[0]].path}")


def model_title(name: str) -> str:
    """The model's name in plain words."""
    base, _, part = name.partition("/")
    title = "Blend of all models" if base == ENSEMBLE else MODELS[base].title if base in MODELS else base
    return f"{SHORT_TITLES.get(base, title)}: {PART_TITLES.get(part, part)}" if part else title


def all_names() -> list[str]:
    """Every model, member and variant, in the order in which pages list them."""
    names = [ENSEMBLE]
    for name, entry in MODELS.items():
        names += [name, *(f"{name}/{part}" for part in entry.variants + entry.members)]
    return names


def trained_as(name: str) -> str:
    """The training that yields this name: a member comes with its model, anything else is its own."""
    base, _, part = name.partition("/")
    return base if base in MODELS and part in MODELS[base].members else name


def trainings(names: Iterable[str]) -> list[str]:
    """What to train, in order, for a `--models` list. The baselines are always there."""
    known, wanted = all_names(), set(BASELINES)
    for name in names:
        if name != "all" and name not in known:
            raise InputError(f"There is no model {name!r}. Choose from all, {', '.join(known)}.")
        wanted |= set(MODELS) if name == "all" else {trained_as(name)}
    return [name for name in known if name in wanted and name != ENSEMBLE]


def missing(name: str, study: Study, has_source: bool = False) -> str | None:
    """One sentence on what the study lacks for this model, or None if it can be trained."""
    if name == ENSEMBLE:
        return None
    needs, timeline = MODELS[name.partition("/")[0]].needs, study.timeline
    if needs.or_source and has_source:
        return None
    for driver in needs.drivers:
        if driver not in study.drivers:
            return f"{name} needs a drivers table with {driver}."
    known = np.isfinite(study.levels[:, : study.split.validation_from]).sum(axis=1)[study.modelled]
    if (known >= needs.years * timeline.per_year).sum() < needs.wells:
        wells = "a well" if needs.wells == 1 else f"{needs.wells} wells"
        until = study.dates[study.split.validation_from]
        return f"{name} needs {wells} with {needs.years:g} years of readings before {until:%Y-%m-%d}."
    return None
