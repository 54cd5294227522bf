"""Every model by name. A model's own module, with its libraries, is imported only to train or rerun it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TypeVar

import numpy as np

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.models import baselines, bma, cnn, nhits, response, stack, tft, transfer
from gwlcore.models.base import Model
from gwlcore.models.facts import Facts
from gwlcore.study.study import Study

BLEND = Facts(name="ensemble", title="Blend of all models", colour="#1f7ab8")
ENSEMBLE, RESPONSE = BLEND.name, response.FACTS.name
BASELINES = PERSISTENCE, SEASONAL = baselines.PERSISTENCE.name, baselines.SEASONAL.name
# In the order of training: the quick ones first, so that pages fill in early.
BUILT_IN = {
    "baselines.persistence:Persistence": baselines.PERSISTENCE,
    "baselines.seasonal:Seasonal": baselines.SEASONAL,
    "response.model:Response": response.FACTS,
    "stack.model:Stack": stack.FACTS,
    "nhits.model:NHits": nhits.FACTS,
    "tft.model:Tft": tft.FACTS,
    "bma.model:Bma": bma.FACTS,
    "transfer.model:Transfer": transfer.FACTS,
    "cnn.model:Cnn": cnn.FACTS,
}
ENTRY_POINTS = "gwlcore.models"
"""The group under which an installed package offers its models to the command and the dashboard."""
Kind = TypeVar("Kind", bound=type[Model])

_registered: dict[str, type[Model]] = {}


def register_model(kind: Kind) -> Kind:
    """Let runs in this program train and update a model of your own, under the name in its `facts`.

    >>> import numpy as np, gwlcore as gwl
    >>> @gwl.register_model
    ... class Falling(gwl.Model):
    ...     facts = gwl.Facts(name="falling", title="A centimetre a step", uses_future=False)
    ...
    ...     def fit(self, study, validation_from):
    ...         return self
    ...
    ...     def predict(self, study, request):
    ...         fall_m = 0.01 * np.arange(1, self.options.horizon + 1)
    ...         return gwl.Forecast(request.at_origin(study.levels)[..., None] - fall_m)
    ...
    ...     def save(self, folder):
    ...         pass
    ...
    ...     def load(self, folder):
    ...         return self
    >>> gwl.train(gwl.DEMO, "own-run", models="falling").models()
    ['ensemble', 'persistence', 'seasonal', 'falling']
    """
    if not isinstance(getattr(kind, "facts", None), Facts):
        raise InputError(f"{kind.__name__} has no facts. Give it facts = Facts(name=..., title=...).")
    name, taken = kind.facts.name, {"all", ENSEMBLE, *(facts.name for facts in BUILT_IN.values())}
    if name in taken or not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise InputError(f"A model cannot be called {name!r}. Choose a new name of small letters and digits.")
    _registered[name] = kind
    return kind


def known_models() -> dict[str, Facts]:
    """Every model that can be trained, by name: ours, and then the user's."""
    _register_installed()
    return {
        facts.name: facts for facts in (*BUILT_IN.values(), *(kind.facts for kind in _registered.values()))
    }


@cache
def _register_installed() -> None:
    for entry in entry_points(group=ENTRY_POINTS):
        register_model(entry.load())


def facts_of(name: str) -> Facts:
    """A member or a variant has those of its model. A run may hold a model whose code is not here."""
    base = name.partition("/")[0]
    return BLEND if base == ENSEMBLE else known_models().get(base) or Facts(name=base, title=base)


def model_class(name: str) -> type[Model]:
    facts = facts_of(name)
    for path, own in BUILT_IN.items():
        if own is facts:
            return resolve_name(f"gwlcore.models.{path}")
    if facts.name not in _registered:
        raise UnsupportedError(
            f"The code of the model {facts.name!r} is not here. Install its package, or call register_model."
        )
    return _registered[facts.name]


def model_title(name: str) -> str:
    """The model's name in plain words."""
    facts = facts_of(name)
    return f"{facts.short_title or facts.title}: {part_title(name)}" if "/" in name else facts.title


def part_title(name: str) -> str:
    """A member's or a variant's title without its model's, or else the model's title."""
    facts, part = facts_of(name), name.partition("/")[2]
    return {**facts.members, **facts.variants}.get(part, part or facts.title)


def explaining(table: str) -> list[str]:
    """The models that give this explanation, such as `shap`, the quickest first."""
    return [name for name, facts in known_models().items() if table in facts.explains]


def all_names() -> list[str]:
    """Every model, member and variant, in the order in which pages list them."""
    names = [ENSEMBLE]
    for name, facts in known_models().items():
        names += [name, *(f"{name}/{part}" for part in (*facts.variants, *facts.members))]
    return names


def trained_as(name: str) -> str:
    """The training that yields this name: a member comes with its model, anything else is its own."""
    base, _, part = name.partition("/")
    return base if part in facts_of(base).members else name


def trainings(names: Iterable[str]) -> list[str]:
    """What to train, in order, for a `--models` list. The baselines are always there."""
    known, wanted = all_names(), set(BASELINES)
    for name in names:
        if name != "all" and name not in known:
            raise InputError(f"There is no model {name!r}. Choose from all, {', '.join(known)}.")
        wanted |= set(known_models()) if name == "all" else {trained_as(name)}
    return [name for name in known if name in wanted and name != ENSEMBLE]


def missing(name: str, study: Study, has_source: bool = False) -> str | None:
    """One sentence on what the study lacks for this model, or None if it can be trained."""
    needs, timeline = facts_of(name).needs, study.timeline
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
