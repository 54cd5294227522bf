"""Changes of pumping by place and date on the Diversion page: placed on the map, or edited as a table."""

import json
from collections.abc import Callable
from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.forcing.pumping import WHOLE_RECORD, Change, changes_table, read_changes
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import WhatIf
from gwlcore.views.levers import (
    FIRST_SITE_SHARE,
    SITE,
    SITE_RATES,
    last_site,
    moved,
    nearest_rate,
)
from pages.parts.frame import view
from pages.parts.widgets import panels, words
from pages.parts.widgets.slider import Slider

KINDS = {"well": "Well", "recharge": "Recharge"}
SITE_YEARS = 5
"""A first site carries the scenario this far, by when most cones of depression have formed."""
LONGEST_ADDRESS = 6000
"""Proxies refuse much longer addresses. More changes than fit stay in the viewer's session."""
RULES = (
    "A row changes the recorded pumps of a zone, an aquifer or a pump (all, if these are empty), or adds a site at "
    "lon and lat. Without a date under From it starts where the record ends, and an earlier date backdates it. "
    "Months are like 4-6 or 11-2. Fill one of the last three columns; a negative rate is recharge."
)


def chosen() -> tuple[Change, ...]:
    text = view.get("changes") or "[]"
    try:
        rows = json.loads(st.session_state.get("long changes", {}).get(text, text))
        return tuple(Change(**row) for row in rows)
    except (ValueError, TypeError):
        words.notice("The changes in this link cannot be read, and are left out.")
        return ()


def choose(changes: tuple[Change, ...]) -> None:
    defaults = {field.name: field.default for field in fields(Change)}
    rows = [
        {name: value for name, value in vars(change).items() if value != defaults[name]} for change in changes
    ]
    text = json.dumps(rows, separators=(",", ":"))
    if len(text) > LONGEST_ADDRESS / 2:
        key = f"kept-{sha256(text.encode()).hexdigest()[:8]}"
        st.session_state.setdefault("long changes", {})[key], text = text, key
    view.put("changes", text if changes else None)


def checked(whatif: WhatIf, changes: tuple[Change, ...]) -> tuple[Change, ...]:
    """The changes, or none and a notice if the study refuses them, so that the page stays usable."""
    try:
        whatif.schedule.amounts(changes, whatif.length(1))
    except InputError as error:
        words.notice(f"The changes are left out. {error}")
        return ()
    return changes


def placing(whatif: WhatIf, aquifer: str) -> Callable[[float, float], None] | None:
    """Buttons that make the next click on the map place a site in the aquifer. Gives what that click calls."""
    if (
        np.isnan(whatif.schedule.m3_per_unit)
        or whatif.study.wells["lon"].isna().all()
        or whatif.pumping.refusal
    ):
        return None
    hint = "Then click the map where it should be."
    kind = st.segmented_control(
        "Add on the map", KINDS, format_func=KINDS.__getitem__, key="placing", help=hint
    )

    def place(lon: float, lat: float) -> None:
        before, _ = whatif.schedule.volumes((), whatif.record)
        daily = (
            before.iloc[:, -whatif.study.timeline.per_year :].sum().sum() * whatif.schedule.m3_per_unit / 365
        )
        rate = SITE_RATES[nearest_rate(FIRST_SITE_SHARE * daily)] * (-1 if kind == "recharge" else 1)
        site = Change(
            aquifer=aquifer, lon=round((lon + 180) % 360 - 180, 5), lat=round(lat, 5), rate_m3_day=float(rate)
        )
        choose((*chosen(), site))
        _follow(site=True, first=True)
        st.session_state["placing"] = None

    return place if kind else None


def rate_slider(scenario: Scenario) -> tuple[Slider, Callable[[], Scenario]]:
    """The slider of the last site's rate, and a call that gives the scenario as the slider now has it."""
    at = last_site(scenario)
    assert at is not None
    rate = scenario.changes[at].rate_m3_day or 0
    rates = SITE_RATES.copy()
    rates[resting := nearest_rate(rate)] = abs(rate)
    slider = Slider(
        f"site {at}",
        f"{'Recharge at site' if rate < 0 else 'Pumping at new well'} {at + 1}",
        [f"{rate:,.0f} m³ a day" for rate in rates],
        resting,
        keep=lambda place: choose(moved(scenario, SITE, rates[place]).changes),
    )
    return slider, lambda: moved(scenario, SITE, rates[slider.value])


def editor(whatif: WhatIf, changes: tuple[Change, ...]) -> None:
    """The changes as the table that `gwl scenario --changes` reads."""
    schedule, rows = whatif.schedule, changes_table(changes)
    first = whatif.study.timeline.edges[schedule.first]
    for name in ("from", "to"):
        rows[name] = pd.to_datetime(rows[name].replace({"": None, WHOLE_RECORD: str(first)}))
    number, config = st.column_config.NumberColumn, st.column_config
    columns: dict[str, Any] = {
        "zone": config.SelectboxColumn("Zone", options=schedule.zones.tolist()),
        "aquifer": config.SelectboxColumn("Aquifer", options=schedule.aquifers)
        if schedule.aquifers
        else None,
        "pump_id": config.TextColumn("Pump"),
        "lon": number("Lon", format="%.4f"),
        "lat": number("Lat", format="%.4f"),
        "from": config.DateColumn("From", format="YYYY-MM-DD"),
        "to": config.DateColumn("To", format="YYYY-MM-DD"),
        "months": config.TextColumn("Months"),
        "pumping_pct": number("Pumping (%)"),
        "diversion_pct": number("Diversion (%)") if whatif.study.supply is not None else None,
        "rate_m3_day": number("Rate (m³ a day)", format="localized"),
    }
    words.note(RULES)
    with st.form("changes", border=False):
        # Keyed by the changes, or the edits to an older table would be laid over a newer one.
        key = f"changes {view.get('changes')}"
        edited = st.data_editor(
            rows.replace("", None), num_rows="dynamic", column_config=columns, key=key, placeholder=""
        )
        file = st.file_uploader("Or load a file of changes", ["csv", "xlsx", "txt"], key=f"file {key}")
        with st.container(horizontal=True):
            applied = st.form_submit_button("Apply", type="primary")
            cleared = st.form_submit_button("Remove all", type="tertiary", disabled=not changes)
    if applied or cleared:
        try:
            new = () if cleared else _read(file) if file else read_changes(edited)
            schedule.amounts(new, whatif.length(1))
        except InputError as error:
            words.notice(str(error))
            return
        choose(new)
        if new:
            _follow(last_site(Scenario(changes=new)) is not None and not changes, first=not changes)
        st.rerun()
    if changes:
        with st.container(horizontal=True):
            panels.downloads(changes_table(changes), "changes")


def _read(file: Any) -> tuple[Change, ...]:
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"changes{Path(file.name).suffix}")).write_bytes(file.getvalue())
        return read_changes(path)


def _follow(site: bool, first: bool) -> None:
    """Show new changes for what they do: some years on, and without the backdated change that the page opens on."""
    if site:
        view.put("lever", SITE)
    for name in ("diversion", "pumping"):
        view.put(name, view.get(name) or 100)
    if first and view.get("years") in (None, "0"):
        view.put("years", SITE_YEARS)
        view.put("date", None)
