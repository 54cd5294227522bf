"""The well sheet in words: what moves a well, how fast, and whether its model can be signed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.diagnostics.checks import CHECKS, SOUND, Check
from gwlcore.diagnostics.responses import StepResponses, with_band
from gwlcore.diagnostics.sheet import (
    CAUSES,
    ENDS,
    GAINS,
    PARTS,
    PUMPING,
    RAIN,
    Modelled,
    component_table,
    sheet_table,
)
from gwlcore.errors import UnsupportedError
from gwlcore.hydrology.drawdown.model import REASONS
from gwlcore.models.registry import RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.run.folder import Run
from gwlcore.study.study import WEATHER, Study
from gwlcore.views.about import About
from gwlcore.views.display import amount, display, length
from gwlcore.views.suspects import well_suspects
from gwlcore.views.text import capitalised, number

NAMES = {"weather": "Weather", "pumping": "Pumping", "other": "Other drivers", "unexplained": "Unexplained"}
CLEAR_TREND = 1.0
"""A trend is worth a sentence once it moves the level by this many of its standard deviations."""
LEADS = 1.5
"""A cause leads if it moves the level this many times as much, in variance, as the next one."""
RESULTS = {
    "explained": "{:.0%} of their variance",
    "explained_in_test": "{:.0%} of the variance",
    "trend_left": "{:.1f} standard deviations",
    "error_correlation": "a correlation of {:.2f}",
    "response_share": "{:.0%} of the record",
    "gain_error": "to within {:.0%}",
    "lasting_suspects": "{:.0f} found",
}
"""How each check's measure is read out."""
METHOD = (
    "The simulation runs from the weather, the pumping and the other drivers alone, with no reading to correct "
    "it. It includes a straight trend where no cause is known, which counts as unexplained here. Causes that "
    "rise and fall together are hard to tell apart."
)


@dataclass(frozen=True)
class WellSheet:
    study: Study
    figures: pd.Series
    """The well's row of `sheet_table`."""
    components: pd.DataFrame
    """Its rows of `component_table`, by date, from its first reading to its last, with `unexplained_m`,
    which counts the fitted trend too."""
    responses: dict[str, StepResponses]
    """Only those that the model can tell."""
    pumping_reason: str
    """Why it cannot tell the response to pumping, or ""."""

    @classmethod
    def of(cls, run: Run, well: str, model: Response) -> WellSheet:
        study = run.modelled_study()
        if well not in study.wells.index:
            run.current_study().row(well)
            raise UnsupportedError(f"{well} came after the training. Train again to see what moves it.")
        if excluded := study.wells.loc[well, "excluded"]:
            raise UnsupportedError(f"{well} has no model: {excluded}.")
        rows = np.array([study.row(well)])
        table = sheet_table(model, study, rows, run.simulation(RESPONSE, well), well_suspects(run, well))
        if table.empty:
            raise UnsupportedError(f"{well} has too few readings to tell what moves it.")
        parts = component_table(model, study, rows).drop(columns="well_id").set_index("date")
        read = parts["observed_m"].dropna().index
        parts = parts[read[0] : read[-1]].eval("unexplained_m = observed_m - simulated_m + trend_m")
        found = Modelled.of(model, study, rows).responses
        known = {stress: each for stress, each in found.items() if np.isfinite(each.times()[0]).all()}
        reason = REASONS[model.drawdown_.status[rows[0]]] if study.pumping else ""
        return cls(study, table.iloc[0], parts, known, reason)

    @property
    def well(self) -> str:
        return str(self.figures.name)

    @property
    def parts(self) -> list[str]:
        """Those that move this well at all."""
        return [name for name in PARTS if name == "unexplained" or self.figures[f"{name}_share"] > 1e-9]

    def series(self, part: str) -> pd.Series:
        """One of `parts`, by date."""
        rows = self.components
        return (rows[f"{part}_m"] - (part == "other") * rows["trend_m"]).dropna()

    def name(self, part: str) -> str:
        return part_name(self.study, part)

    def about(self) -> About:
        dates = tuple(self.components.index[[0, -1]])
        return About(self.study.timeline.step, self.well, dates=dates, model=RESPONSE, weather="observed")

    def finding(self) -> str:
        cause = leading_causes(self.figures.to_frame().T.infer_objects()).iloc[0]
        if cause == "unexplained":
            return f"Most of what moves {self.well} is unexplained"
        if cause == "mixed":
            shares = self.figures[[f"{name}_share" for name in CAUSES]].astype(float).set_axis(CAUSES)
            first, second = (self.name(name).lower() for name in shares.nlargest(2).index)
            return f"{self.well} is moved by both {first} and {second}"
        if cause == "untold":
            return f"{self.well} seems to follow the pumping, but the record cannot show it"
        return f"{self.well} is moved mostly by {self.name(cause).lower()}"

    def verdict(self) -> str:
        """The verdict, with the checks behind it."""
        results = self.checks()["Result"]
        failed, taken = (results == "Fails").sum(), (results != "Not tested").sum()
        if self.figures["verdict"] == SOUND:
            return f"The model is sound: it passes all {taken} checks that apply"
        why = f"it fails {failed} of {taken} checks" if failed else "it could not be tested on unseen years"
        return f"Use the model with care: {why}" if self.reliable else f"The model is not reliable: {why}"

    @property
    def reliable(self) -> bool:
        return not any(self._passes(name) is False for name, check in CHECKS.items() if check.decisive)

    def checks(self) -> pd.DataFrame:
        rows = []
        for name, check in CHECKS.items():
            value, passes = self.figures[check.measure], self._passes(name)
            result = "Not tested" if passes is None else "Passes" if passes else "Fails"
            rows.append((check.title, result, _measured(check, value), _needed(check)))
        return pd.DataFrame(rows, columns=["Check", "Result", "Measured", "Needed"])

    def _passes(self, check: str) -> bool | None:
        passes = self.figures[f"passes_{check}"]
        return None if pd.isna(passes) else bool(passes)

    def trend_finding(self) -> str:
        change, (first, last) = self._trend("trend_m_per_year"), self.components.index[[0, -1]].year
        if np.isnan(change):
            return "The record is too short for a trend"
        if not has_clear_trend(self.figures):
            return f"From {first} to {last}, the level has no large trend"
        way = "rise" if change > 0 else "fall"
        return f"From {first} to {last}, the trend is a {way} of {amount(abs(change), _form(change))}"

    def trend_context(self) -> str:
        """How much of the rise or the decline each cause accounts for."""
        sizes = {self.name(name).lower(): self._trend(f"{name}_trend_m_per_year") for name in self.parts}
        if np.isnan(largest := np.abs(list(sizes.values())).max()):
            return ""
        parts = (f"{name} {amount(size, '+z' + _form(largest))}" for name, size in sizes.items())
        return f"The trend by cause: {', '.join(parts)}."

    def _trend(self, column: str) -> float:
        """Over the whole record."""
        return self.figures[column] * self.figures["years"]

    def numbers(self) -> list[tuple[str, str, str]]:
        """Each part's share of the movement, with the part's key."""
        return [
            (f"{self.figures[f'{name}_share']:.0%}", f"of the movement: {self.name(name).lower()}", name)
            for name in self.parts
        ]

    def response_rows(self, stress: str) -> pd.DataFrame:
        """`days, change_m, change_low_m, change_high_m`, until the response has settled."""
        found = self.responses[stress]
        until = max(2 * self.figures[f"{stress}_t95_days"], self.study.timeline.step_days)
        shown = np.flatnonzero(found.days <= until)
        levels = with_band(found.levels[..., shown])[:, 0]
        return pd.DataFrame(
            {"days": found.days[shown]} | dict(zip((f"change{end}_m" for end in ENDS), levels, strict=True))
        )

    def response_finding(self, stress: str) -> str:
        gain, low, high = (self.figures[GAINS[stress].format(end)] for end in ENDS)
        cause = "1 mm more rain a day" if stress == RAIN else "Doubling the mean pumping"
        if low <= 0 <= high:
            return f"{cause} has no clear lasting effect"
        within = duration(self.figures[f"{stress}_t95_days"])
        return (
            f"{cause} {'raises' if gain > 0 else 'lowers'} it {amount(abs(gain), _form(gain))}, over {within}"
        )

    def response_sentence(self, stress: str) -> str:
        return f"{self.response_finding(stress)}. {self.response_context(stress)}"

    def response_context(self, stress: str) -> str:
        gain, *ends = (self.figures[GAINS[stress].format(end)] for end in ENDS)
        low, high = (length(end, _form(gain)) for end in sorted(np.sign(gain) * np.array(ends)))
        early, late = (duration(self.figures[f"{stress}_t95{end}_days"]) for end in ENDS[1:])
        if ends[0] <= 0 <= ends[1]:
            return f"90% band: {low} to {high} {display().unit}."
        said = f"90% bands: {low} to {high} {display().unit}; response time (t95) {early} to {late}."
        if stress == PUMPING and np.isfinite(
            each := self.figures.get("pumping_gain_m_per_1000_m3_day", np.nan)
        ):
            rate = number(float(f"{1000 * gain / each:.2g}"), ",.0f")
            said += f" All pumps average {rate} m³ a day: {amount(abs(each), '.2g')} per 1,000 m³ a day."
        return said


def part_name(study: Study, part: str) -> str:
    """Without other drivers, that part holds only the season."""
    if part == "other" and not set(study.drivers) - set(WEATHER):
        return "The season"
    return NAMES[part]


def leading_causes(sheets: pd.DataFrame) -> pd.Series:
    """One of `PARTS` for each well; "mixed" if two causes match; "untold" if pumping leads but is in doubt."""
    shares = sheets[[f"{name}_share" for name in CAUSES]].to_numpy(float)
    second, first = np.sort(shares, axis=1)[:, -2:].T
    cause = np.array(CAUSES)[shares.argmax(axis=1)]
    untold = ~sheets["pumping_told"].to_numpy(bool) & (
        LEADS * sheets["pumping_share"].to_numpy(float) > first
    )
    conditions = {
        "unexplained": sheets["unexplained_share"] > 0.5,
        "untold": untold,
        "mixed": first < LEADS * second,
    }
    return pd.Series(np.select(list(conditions.values()), list(conditions), cause), sheets.index)


def has_clear_trend(sheets: pd.DataFrame | pd.Series) -> pd.Series:
    return np.abs(sheets["trend_m_per_year"]) * sheets["years"] > CLEAR_TREND * sheets["deviation_m"]


def duration(days: float) -> str:
    """In the unit that a person would use: "12 days", "14 months", "3.5 years"."""
    for unit, size, below in (("day", 1, 60), ("month", 365.25 / 12, 24)):
        if (count := max(round(days / size), 1)) < below:
            return f"{count} {unit}{'s' * (count > 1)}"
    return f"{days / 365.25:.2g} years"


def _form(metres: float) -> str:
    """Two or three figures, which is all that these are known to."""
    size = abs(metres) * display().per_metre
    return ".0f" if size >= 20 else ".1f" if size >= 2 else ".2f"


def _measured(check: Check, value: float) -> str:
    return "–" if pd.isna(value) else capitalised(RESULTS[check.measure].format(value).replace("-", "−"))


def _needed(check: Check) -> str:
    if check.most == 0:
        return "None"
    form = ".0%" if "%" in RESULTS[check.measure] else "g"
    return f"At least {check.least:{form}}" if np.isfinite(check.least) else f"At most {check.most:{form}}"
