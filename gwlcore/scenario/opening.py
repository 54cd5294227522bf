"""A run's what-if, ready to answer, and the table that `gwl scenario` writes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.pumping import Change, read_changes
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.models.stack import FACTS as STACK
from gwlcore.run.folder import Run
from gwlcore.run.storage.whatif import stored_whatif, trained_drawdown
from gwlcore.scenario.baseline import Baseline
from gwlcore.scenario.basin.whatif import USUAL_STORAGE
from gwlcore.scenario.means import mean_table
from gwlcore.scenario.planning.files import read_plan
from gwlcore.scenario.scenario import MOST_YEARS, Scenario
from gwlcore.scenario.whatif import NO_PUMPING, WhatIf
from gwlcore.study.words import named

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.effects import PumpingEffects


def open_response(run: Run | str | Path, device: str = "auto") -> WhatIf:
    """The default what-if, on the run's newest readings. Keep it: it holds its state on the device."""
    return open_whatif(run, RESPONSE, device)


def open_whatif(run: Run | str | Path, model: str = RESPONSE, device: str = "auto") -> WhatIf:
    """`model` gives the effect of pumping. The baseline is always the ensemble's outlook."""
    run = run if isinstance(run, Run) else Run(run)
    if model not in (RESPONSE, ENSEMBLE, STACK.name):
        raise InputError(f"--model is {model!r}, but only {RESPONSE} and {STACK.name} answer what-ifs.")
    for needed in (RESPONSE, model):
        run.results(needed)
    baseline, effects = Baseline(run), _stack if model == STACK.name else _response
    return WhatIf(baseline, lambda: effects(baseline.pinned.run, device))


@dataclass(frozen=True)
class Answer:
    """What `gwl scenario` prints and writes."""

    whatif: WhatIf
    scenario: Scenario
    notes: list[str]
    blocks: Iterator[pd.DataFrame]
    from_basin: bool = False
    """Whether some aquifer's answer is the basin's, and not that of its wells."""


def answer(
    run: Run | str | Path,
    scenario: Scenario | None = None,
    *,
    by: str | None = None,
    model: str = RESPONSE,
    device: str = "auto",
    storage: float | None = None,
    area: float | None = None,
    **edits: Any,
) -> Answer:
    """`edits` are fields of `Scenario`, where `plan` may be a file and `changes` a file or a DataFrame."""
    whatif = open_whatif(run, model, device)
    if scenario is None:
        scenario = _scenario(whatif, **edits)
    elif edits:
        raise InputError(f"Give a Scenario or {', '.join(edits)}, not both.")
    study, notes = whatif.study, whatif.notes(scenario)
    if scenario.edits_pumping and study.pumping is None and (study.supply is None or by == "zone"):
        raise UnsupportedError(f"{NO_PUMPING} Add one or, for --by aquifer, a supply table.")
    if by is None:
        if storage is not None or area is not None:
            raise InputError("--storage and --area belong to the basin's water balance. Add --by aquifer.")
        unnumbered = (whatif.why_no_number(scenario).iloc[study.modelled] != "").mean()
        if scenario.edits_pumping and study.supply is not None and unnumbered > 0.5:
            notes.append("The supply table may still tell for a whole aquifer: use --by aquifer.")
        return Answer(whatif, scenario, notes, whatif.table_blocks(scenario))
    table = mean_table(whatif, scenario, by, USUAL_STORAGE if storage is None else storage, area)
    unnamed = scenario.edits_pumping and study.pumping and set(whatif.schedule.groups["aquifer"]) == {""}
    if by == "aquifer" and unnamed and table[by].nunique() > 1:
        notes.append("The pumps name no aquifer, so each aquifer's volume_m3 is that of the whole study.")
    if "balance_m" in table and study.pumping:
        names = named([name or "the study" for name in table.dropna(subset="balance_m")[by].unique()])
        notes.append(f"Too few wells can tell for {names}, so the supply table's yearly totals answer there.")
    if "balance_m" not in table and (storage is not None or area is not None):
        notes.append("The storage and the area are not used, since the wells themselves give every answer.")
    return Answer(whatif, scenario, notes, iter([table]), "balance_m" in table)


def scenario_table(run: Run | str | Path, scenario: Scenario | None = None, **options: Any) -> pd.DataFrame:
    """The table that `gwl scenario` writes, for the same options. `table.attrs["notes"]` has what it prints.

    Levels are heads in metres, effects are scenario minus baseline, and bands hold 90%.
    """
    found = answer(run, scenario, **options)
    table = pd.concat(found.blocks, ignore_index=True)
    table.attrs["notes"] = found.notes
    return table


def _scenario(whatif: WhatIf, years: int | None = None, **edits: Any) -> Scenario:
    edits = {name: value for name, value in edits.items() if value is not None}
    if "zone" in edits:
        edits["zones"] = edits.pop("zone")
    if unknown := edits.keys() - Scenario.__dataclass_fields__.keys():
        raise InputError(
            f"A scenario has no option {min(unknown)!r}. It has {', '.join(Scenario.__dataclass_fields__)}."
        )
    if isinstance(edits.get("changes"), str | Path | pd.DataFrame):
        edits["changes"] = read_changes(edits["changes"])
    if isinstance(edits.get("plan"), str | Path):
        plan = read_plan(Path(edits["plan"]))
        edits |= {"plan": plan.plan, "phase_in": plan.phase_in}
        years = plan.years if years is None else years
    scenario = Scenario(**edits, years=1 if years is None else years)
    if scenario.zones and not scenario.backdated and "diversion" not in edits and "pumping" not in edits:
        raise InputError(
            "--zone says where --diversion or --pumping applies. Give one of them, or leave it out."
        )
    return scenario if years is not None else replace(scenario, years=_usual_years(whatif, scenario))


def _usual_years(whatif: WhatIf, scenario: Scenario) -> int:
    """Far enough to show a year of every edit that is not backdated."""
    now = pd.Timestamp(whatif.study.timeline.edges[-1])

    def years_to_show(change: Change) -> int:
        start = pd.Timestamp(change.start) if change.start else now
        return min((start.year + 1 - now.year) + (start.dayofyear > now.dayofyear), MOST_YEARS)

    return max(int(scenario.edits_weather or bool(scenario.plan)), 0, *map(years_to_show, scenario.changes))


def _response(run: Run, device: str) -> PumpingEffects:
    from gwlcore.scenario.pumping.effects import PumpingEffects  # torch takes seconds to import.

    drawdown, prepared = stored_whatif(run)
    return PumpingEffects(run.modelled_study(), drawdown, device, prepared)


def _stack(run: Run, device: str) -> PumpingEffects:
    from gwlcore.models.stack.model import Stack  # So do its libraries.
    from gwlcore.scenario.pumping.stacked import StackEffects

    stack = run.load_model(STACK.name, device)
    assert isinstance(stack, Stack)
    # Whether the record can tell does not depend on the model that is asked.
    return cast(
        "PumpingEffects", StackEffects(run.modelled_study(), stack.rerun, trained_drawdown(run).refusal)
    )
