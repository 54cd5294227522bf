"""The run's saved scenarios on the Diversion page: compared, put back on the slider, deleted and restored."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import streamlit as st

from gwlcore.errors import InputError
from gwlcore.figures.scenario_charts import effects_chart
from gwlcore.run.folder import Run
from gwlcore.scenario.saved import delete_scenario, deleted_scenarios, restore_scenario, saved_scenarios
from gwlcore.scenario.scenario import Scenario
from gwlcore.views import scenario_tables as tables
from gwlcore.views.levers import MOST_SHARE, SITE, last_site, levers
from gwlcore.views.scenario import Comparison
from gwlcore.views.text import counted
from pages.parts.frame import view
from pages.parts.frame.access import view_only
from pages.parts.whatif import changes
from pages.parts.widgets import panels, pickers, words


def section(run: Run, shown: Comparison) -> None:
    scenarios = saved_scenarios(run.folder)
    deleted = {} if view_only() else deleted_scenarios(run.folder)
    if not (scenarios or deleted) or not (drawer := panels.drawer("Compare with saved scenarios", "saved")):
        return
    with drawer:
        if usable := _answerable(shown, scenarios):
            _comparison(shown, {"On the slider": shown.scenario} | usable)
        with pickers.row():
            if scenarios:
                name = st.selectbox("Saved scenario", scenarios, width=240)
                st.button(
                    "Show on the map",
                    disabled=name not in usable,
                    on_click=put_on_page,
                    args=[shown, scenarios[name]],
                )
                if not view_only():
                    st.button(
                        "Delete", type="tertiary", on_click=_changing, args=[delete_scenario, run, name]
                    )
            if deleted:
                last = st.session_state.get("deleted last")
                place = list(deleted).index(last) if last in deleted else 0
                name = st.selectbox("Deleted or replaced", deleted, place, width=240)
                st.button(
                    "Restore", icon=":material/undo:", on_click=_changing, args=[restore_scenario, run, name]
                )


def put_on_page(shown: Comparison, scenario: Scenario) -> None:
    """The slider takes one edit, and any other edit of pumping becomes a row of the table of changes."""
    study = shown.whatif.study
    possible, backdated = (
        levers(study),
        [name for name in ("diversion", "pumping") if getattr(scenario, name) != 100],
    )
    lever = next((name for name in backdated if name in possible and _fits(getattr(scenario, name))), None)
    rest = replace(scenario, **{lever: 100}) if lever else scenario  # type: ignore[arg-type]
    changes.choose(rest.pumping_changes(study.timeline))
    settings = {
        "lever": lever or (SITE if last_site(scenario) is not None else possible[0]),
        **{
            name: round(getattr(scenario, name)) if name == lever else 100
            for name in ("diversion", "pumping")
        },
        "years": scenario.years,
        "future": scenario.weather,
        "rain": round(scenario.rain),
        "warming": float(scenario.warming),
        "date": None,
    }
    for name, value in settings.items():
        view.put(name, value)
    st.query_params["zones"] = list(scenario.zones) if lever else []


def _fits(share: float) -> bool:
    return share == round(share) <= MOST_SHARE


def _answerable(shown: Comparison, scenarios: dict[str, Scenario]) -> dict[str, Scenario]:
    """One that names a zone or a year that the study no longer has must not hide the others."""
    usable = {}
    for name, scenario in scenarios.items():
        try:
            shown.whatif.notes(scenario)
            usable[name] = scenario
        except InputError as error:
            words.notice(f"“{name}” cannot be shown. {error}")
    return usable


def _comparison(shown: Comparison, scenarios: dict[str, Scenario]) -> None:
    effects, wells = tables.mean_effects(shown, scenarios), int(tables.common_wells(shown, scenarios).sum())
    about = replace(shown.about(), wells=wells, dates=(), scenario="", weather=None)
    context = f"Over the {counted(wells, 'well')} with a number in every scenario, with 90% bands."
    panels.chart(
        effects_chart(shown, effects), f"The average change{shown.place}", "compared", effects, context, about
    )
    panels.table(
        tables.scenario_table(shown, scenarios), "Each scenario at its end", "scenarios", about=about
    )


def _changing(action: Callable[[Path, str], None], run: Run, name: str) -> None:
    try:
        action(run.folder, name)
        st.session_state["deleted last"] = name
    except InputError as error:
        st.toast(words.plain(str(error)))
