"""One well through time: its readings, normal range and forecasts, and what they say."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gwlcore.evaluation.status import NO_CLASS, Reference
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.study.cleaning.flat import flat_at_end, found_dry
from gwlcore.study.cleaning.listing import cleaning_table
from gwlcore.study.keeping.continuing import OFFSET_BY_USER
from gwlcore.study.stretches import inside_record
from gwlcore.study.study import Study
from gwlcore.views.about import About
from gwlcore.views.display import Gauge, amount
from gwlcore.views.text import WEATHER, counted, date_label, on_date

Period = Literal["recent", "tested", "since test", "all"]
Window = tuple[pd.Timestamp, pd.Timestamp]

RECENT_YEARS = 3
ALL_PUMPING = "all_pumping"
FLAT = {
    "dry": "looks dry: its reading has stayed at its lowest",
    "stuck": "looks stuck: its reading no longer changes",
}


@dataclass(frozen=True)
class Hydrograph:
    """The forecasts are this well's rows of `Run.outlook`, `Run.backtest` (one lead) and `Run.simulation`."""

    study: Study
    status: pd.Series
    """The well's row of `Run.status`."""
    outlook: pd.DataFrame | None = None
    backtest: pd.DataFrame | None = None
    simulation: pd.DataFrame | None = None
    suspects: pd.DataFrame | None = None
    """This well's rows of `find_suspects`."""
    model: str | None = None
    weather: Weather = "unknown"
    """The backtest's."""
    edits: str = ""
    """How the outlook's weather was changed, as a sentence starts: "With the weather of 2018"."""
    unedited: pd.DataFrame | None = None
    """The outlook without those changes."""

    @classmethod
    def of(cls, run: Run, well: str, model: str = ENSEMBLE) -> Hydrograph:
        """With the model's outlook, if the run has one."""
        study = run.current_study()
        study.row(well)
        shown = cls(study, run.status().loc[well])
        if model == ENSEMBLE and ENSEMBLE not in run.models():
            return shown
        return replace(shown, outlook=run.outlook(model, well=well), model=model)

    def tested(self, run: Run, model: str, weather: Weather, lead: int) -> Hydrograph:
        """With that model's backtest, which a well that came after the training does not have."""
        backtest = (
            run.backtest(model, weather, lead, self.well) if self.well in run.study.wells.index else None
        )
        return replace(self, backtest=backtest, model=model, weather=weather)

    @property
    def well(self) -> str:
        return str(self.status.name)

    @property
    def step(self) -> str:
        return self.study.timeline.step

    @property
    def gauge(self) -> Gauge:
        return Gauge.of(self.study, self.well)

    @property
    def flat(self) -> str:
        """ "dry" or "stuck" if the latest reading ends a flat stretch, and otherwise ""."""
        return flat_at_end(self.study, np.array([self.study.row(self.well)]))[0]

    @property
    def found_dry(self) -> pd.Timestamp | None:
        """The date of the latest visit, if that found the well dry."""
        return found_dry(self.study).get(self.study.row(self.well))

    def about(self, period: Period) -> About:
        first, last = self.window(period, margins=False)
        known = About(self.step, self.well, dates=(first, last), model=self.model, scenario=self.edits)
        if self.backtest is None or self.backtest.empty:
            return known
        return replace(known, weather=self.weather, lead=int(self.backtest["lead"].iloc[0]))

    def title(self) -> str:
        """What the chart shows."""
        drawn = [
            name
            for name in ("backtest", "outlook")
            if getattr(self, name) is not None and len(getattr(self, name))
        ]
        if not drawn:
            return "Readings"
        by = "" if self.model in (None, ENSEMBLE) else f" by “{model_title(self.model)}”"
        names = [f"backtest ({WEATHER[self.weather]})" if name == "backtest" else name for name in drawn]
        return (
            f"Readings{', ' if len(names) > 1 else ' and '}{' and '.join(names)}{by}, with 80% and 95% bands"
        )

    def place(self) -> str:
        well = self.study.wells.loc[self.well]
        known = well.filter(["zone", "aquifer"]).replace("", None).dropna()
        parts = [f"{str(name).capitalize()}: {value}" for name, value in known.items()]
        parts += [f"Ground at {amount(ground)}"] if pd.notna(ground := well.get("ground_elevation_m")) else []
        return " · ".join([*parts, *(["No position, so not on the maps"] if pd.isna(well["lon"]) else [])])

    def table(self) -> pd.DataFrame:
        """Everything that is drawn, by date, from the first reading on."""
        study, row = self.study, self.study.row(self.well)
        observed = study.observed[row]
        filled = np.where(np.isnan(observed), study.levels[row], np.nan)
        spanned = inside_record(np.isfinite(observed)[None])[0]
        table = pd.DataFrame({"observed_m": observed, "filled_m": filled}, study.dates)[spanned]
        for name in ("backtest", "simulation", "outlook", "unedited"):
            if (rows := getattr(self, name)) is not None and len(rows):
                forecast = rows.set_index("date").filter(regex=r"^(level|low\d+|high\d+)_m$")
                forecast = forecast[["level_m"]] if name == "unedited" else forecast
                table = table.join(forecast.add_prefix(f"{name}_"), how="outer")
        limits = Reference.of(study, np.array([row])).limits[0, table.index.month - 1]
        return table.assign(normal_low_m=limits[:, 1], normal_high_m=limits[:, 2]).rename_axis("date")

    def cleaning(self) -> pd.DataFrame:
        """This well's levels in `cleaning_table`: what was dropped, filled or held back, and why."""
        study, rows = self.study, [self.study.row(self.well)]
        arrays: dict[str, Any] = {"observed": study.observed[rows], "levels": study.levels[rows]}
        alone = replace(
            study, wells=study.wells.iloc[rows], dropped=self.dropped(), drivers={}, pumping=None, **arrays
        )
        return cleaning_table(alone).drop(columns=["table", "id"]).sort_values("date")

    def dropped(self, shifted: bool = False) -> pd.DataFrame:
        """The readings that were set aside or, with `shifted`, those that the user has shifted, as they were."""
        dropped = self.study.dropped
        dropped = dropped[(dropped["id"] == self.well) & (dropped["table"] == "levels")]
        return dropped[dropped["reason"].astype(str).str.startswith(OFFSET_BY_USER) == shifted]

    def window(self, period: Period, margins: bool = True) -> Window:
        """The dates on show at first. The rest of the record is a pan or a zoom away."""
        dates, split, last = self.study.dates, self.study.split, self.status["date"]
        first = self.status["reference_from"]
        if pd.isna(last):
            return dates[0], dates[-1]
        end = self.outlook["date"].max() if self.outlook is not None and len(self.outlook) else last
        year, tested = pd.Timedelta(days=365), dates[[split.test_from, split.test_end - 1]]
        recent = last - max(RECENT_YEARS * year, 4 * (end - last))
        if period == "tested" and first <= tested[1] and last >= tested[0]:
            start, end = tested[0] - year, tested[1]
        else:
            start = {"recent": recent, "since test": min(recent, tested[0] - year)}.get(period, first)
        start = max(start, first)
        margin = int(margins) * max((end - start) / 80, pd.Timedelta(days=self.study.timeline.step_days))
        return start - margin, end + margin

    def outlook_at(self, lead: int | None = None) -> pd.Series | None:
        """The outlook's row at this lead, by default its last."""
        if self.outlook is None:
            return None
        rows = self.outlook if lead is None else self.outlook[self.outlook["lead"] == lead]
        return rows.iloc[-1] if len(rows) else None

    def finding(self, lead: int | None = None) -> str:
        status = self.status
        if visit := self.found_dry:
            return f"{self.well} was dry at its latest visit, {on_date(visit, self.step)}"
        if pd.isna(status["date"]):
            return f"{self.well} has no usable reading"
        if status["stale"]:
            return f"{self.well} has not been read since {date_label(status['date'], self.step)}"
        if flat := self.flat:
            return f"{self.well} {FLAT[flat]}"
        then, read = self.outlook_at(lead), on_date(status["date"], self.step)
        if then is not None and self.unedited is not None:
            return f"{self.edits}, {self.well} would be {self._effect(then, self.unedited)}"
        if status["status"] == NO_CLASS:
            now = f"{self.well} has too short a record for a status"
        elif status["date"] < status["as_of"]:
            now = f"{self.well} was {status['status']} for the time of year {read}"
        else:
            now = f"{self.well} is {status['status']} for the time of year"
        return now if then is None else f"{now}, and {self._course(then)}"

    def _course(self, then: pd.Series) -> str:
        """Leads count from the network's latest reading, so a well that was read earlier names the date."""
        level, behind = self.status["level_m"], self.status["date"] < then.get("origin", self.status["date"])
        when = (
            f"by {date_label(then['date'], self.step)}"
            if behind
            else f"in {counted(int(then['lead']), self.step)}"
        )
        if pd.isna(then["low80_m"]):
            return f"has no tested outlook for {date_label(then['date'], self.step)}"
        if then["low80_m"] <= level <= then["high80_m"]:
            return f"has no clear change expected {when}"
        change = then["level_m"] - level
        return f"should {'rise' if change > 0 else 'fall'} {amount(abs(change))} {when}"

    def _effect(self, then: pd.Series, unedited: pd.DataFrame) -> str:
        effect = then["level_m"] - unedited.set_index("lead").loc[then["lead"], "level_m"]
        size = f"{amount(abs(effect))} {'higher' if effect > 0 else 'lower'} than"
        return (
            f"{size if abs(effect) >= 0.005 else 'the same as'} otherwise {on_date(then['date'], self.step)}"
        )


def driver_series(study: Study, well: str) -> dict[str, pd.DataFrame]:
    """By name: the `value` of each driver that the well has, and whether it is `estimated`."""
    row, series = study.row(well), {}
    for name, driver in study.drivers.items():
        at = row if len(driver.values) > 1 else 0
        if np.isfinite(driver.values[at]).any():
            series[name] = pd.DataFrame(
                {"value": driver.values[at], "estimated": driver.filled[at]}, study.dates
            )
    return series


def pumping_series(study: Study) -> dict[str, pd.DataFrame]:
    """The total of all pumps, as `driver_series` gives a driver. It is `estimated` where most of them are."""
    if study.pumping is None:
        return {}
    pumped, reporting = study.pumping.totals
    total = {"value": pumped, "estimated": reporting < len(study.pumping.pumps) / 2}
    return {f"{ALL_PUMPING}_{study.pumping.unit.rpartition('_')[2]}": pd.DataFrame(total, study.dates)}
