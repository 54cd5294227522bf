"""Present: the run's story, a step to a screen."""

from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from gwlcore.figures.maps import WellMap
from gwlcore.figures.units import in_units
from gwlcore.paths import ASSETS
from gwlcore.report import basin_steps, forecast_steps, whatif_steps
from gwlcore.report.step import Panel, Step
from gwlcore.report.story import EFFECT, Entry, Story
from gwlcore.report.tables import least_width, table_html
from gwlcore.run.folder import Run
from gwlcore.views.display import display
from gwlcore.views.scenario import Comparison
from pages.parts.frame import current, page, view
from pages.parts.frame.access import view_only
from pages.parts.story import editor
from pages.parts.whatif import controls
from pages.parts.widgets import panels, slider, words

TABLE_ROWS = 200
CHART_TYPE = 15


def present(run: Run) -> None:
    told = story(run)
    entries = told.shown() or told.entries()[:1]
    asked = view.get("step") or ""
    at = min(max(int(asked), 1), len(entries)) - 1 if asked.isdecimal() else 0
    st.html(ASSETS / "present.css")
    with st.container(key="slide"):
        stage = Stage(told, entries[at])
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            steps(entries, at, run.study.simulated, stage.well)
            with st.container(horizontal=True, wrap=False, width="content", key="backstage"):
                backstage(told)
    with page.guarded():
        stage.show()
        if told.has_whatif:
            # Opened behind the first step, so that nobody waits for it in the middle of a talk.
            _ = told.basin


@current.cached
def story(run: Run) -> Story:
    return Story(run, controls.basin)


class Stage:
    """The places of a step's parts. They are the same for every step, so that its map stays loaded."""

    def __init__(self, told: Story, entry: Entry) -> None:
        self.told, self.entry, self.well = told, entry, current.well(told.run)
        self.top = st.container(gap=None)
        self.panels = st.container(horizontal=True, wrap=False, gap="large", key="panels")
        self.note = st.container()

    def show(self) -> None:
        step = self.told.step(self.entry)
        if self.entry.key == EFFECT and step.panels:
            (self._with_slider if self.told.has_whatif else self._with_totals)(step)
            return
        shown = step.shown
        if self.well:
            shown = [*shown[:1], self._of_well(self.well)]
        self._lay_out(len(shown))
        self._words(step)
        for place, panel in enumerate(shown):
            self._panel(panel, place)

    def _with_slider(self, usual: Step) -> None:
        told, share, mapped = self.told, controls.share_slider(self.told.lever), len(usual.shown) > 1
        self._lay_out(len(usual.shown))

        def compared() -> Comparison:
            return told.basin.compare(told.on_slider(share.value))

        def draw() -> None:
            step = whatif_steps.effect(compared(), told.lever)
            if mapped:
                self._panel(step.panels[0], 0)
            self._words(step)

        slider.live(draw, [(share, self.track)])
        self._panel(whatif_steps.course(compared(), self.well), int(mapped))

    def _with_totals(self, usual: Step) -> None:
        told, share = self.told, controls.share_slider(self.told.lever)
        self._lay_out(len(usual.shown))

        def draw() -> None:
            step = basin_steps.effect_step(told.totals, told.on_slider(share.value))
            self._words(step)
            for place, panel in enumerate(step.shown):
                self._panel(panel, place)

        slider.live(draw, [(share, self.track)])

    def _of_well(self, well: str) -> Panel:
        if scenario := self.told.scenario(self.entry):
            return whatif_steps.course(self.told.basin.compare(scenario), well)
        return forecast_steps.well_panel(self.told.run, well, self.told.lead)

    def _lay_out(self, count: int) -> None:
        columns = [self.panels.container(key=key) for key in ("main", "side")[: max(count, 1)]]
        self.figures = columns[-1].container()
        self.track = self.figures.container() if self.entry.key == EFFECT else None
        self.views = [column.container(key=f"view-{place}") for place, column in enumerate(columns)]

    def _words(self, step: Step) -> None:
        with self.top:
            st.html(f'<p class="gwl-topic">{escape(self.entry.topic)}</p>')
            words.headline(step.title, step.context)
            if self.entry.caption:
                st.html(f'<p class="gwl-caption">{escape(self.entry.caption)}</p>')
        if step.numbers:
            with self.figures:
                words.numbers(step.numbers)
        with self.note:
            words.note(step.note, step.more)

    def _panel(self, panel: Panel, place: int) -> None:
        key, shown = f"story-{place}", panel.view
        with self.views[place]:
            if isinstance(shown, WellMap):
                panels.well_map(shown, panel.title, key, height="100cqh", about=panel.about)
            elif isinstance(shown, go.Figure):
                larger = go.Figure(shown).update_layout(height=None, legend_font_size=CHART_TYPE)
                for update in (larger.update_xaxes, larger.update_yaxes):
                    update(tickfont_size=CHART_TYPE, title_font_size=CHART_TYPE)
                panels.chart(larger, panel.title, key, panel.rows, about=panel.about, height="stretch")
            else:
                words.heading(panel.title)
                rows = in_units(shown)
                table, letters = table_html(rows, TABLE_ROWS), least_width(rows.head(TABLE_ROWS))
                st.html(f'<div class="gwl-table" tabindex="0" style="--letters: {letters}">{table}</div>')


def steps(entries: list[Entry], at: int, simulated: bool, well: str | None) -> None:
    def turn() -> dict[str, Any]:
        return st.session_state.get("steps", {}).get("turn") or {}

    def turned() -> None:
        """Any turn clears the well, and so does a turn to the same step."""
        view.put("step", turn().get("at", 0) + 1)
        current.select(None)

    data = {
        "topics": [entry.topic for entry in entries],
        "at": at,
        "answered": turn().get("id"),
        "simulated": simulated,
        "well": well,
    }
    component = st.components.v2.component("story_steps", **slider.component_files("steps"))
    component(key="steps", data=data, on_turn_change=turned)


def backstage(told: Story) -> None:
    """Editing and downloads, which full screen hides."""
    if not view_only() and st.button("Edit the story", icon=":material/edit:"):
        editor.show(told)
    study = current.study(told.run)
    with st.popover("Report", icon=":material/download:"):
        words.note("One file that opens without a network. A browser prints it to PDF.")
        download("The whole story", told, "report", type="primary")
        if well := current.well(told.run):
            download(f"One page on well {words.plain(well)}", told, "well-sheet", well=well)
        else:
            words.note("Select a well for one page on it.")
        if zones := sorted(set(study.wells["zone"]) - {""}):
            download("One page on this zone", told, "zone-sheet", zone=st.selectbox("Zone", zones))


def download(
    label: str, told: Story, name: str, well: str | None = None, zone: str | None = None, **style: Any
) -> None:
    @display().applied()
    def content() -> str:
        from gwlcore.report.document import report_html

        return report_html(told, well, zone)

    st.download_button(label, content, f"{name}.html", "text/html", on_click="ignore", **style)


page.show(present)
