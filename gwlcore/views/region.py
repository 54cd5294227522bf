"""How the level of a region has changed, year by year."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gwlcore.diagnostics.region import WHOLE_STUDY, satellite_driver, with_storage
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import REGION_YEARS, diagnostics_table
from gwlcore.views.about import About
from gwlcore.views.display import amount, display, length
from gwlcore.views.text import column_label, counted, number

MINOR_SHARE = 0.1
"""An aquifer with a smaller share of the wells than this gets no line, unless it is the largest."""
MOST_LINES = 4
METHOD = (
    "Each well's changes from one reading to the next are added up, weighted by the ground that it stands "
    "for, so wells that start, end or lie close together do not move the line. The 90% band widens where "
    "neighbours disagree, and where few wells link one year to the next."
)


@dataclass(frozen=True)
class Region:
    """The yearly index of one zone, or of the whole study."""

    rows: pd.DataFrame
    """A row per aquifer and year."""
    zone: str = WHOLE_STUDY
    satellite: str | None = None
    """The driver behind the rows' `satellite_mm`."""

    @classmethod
    def of(cls, run: Run, zone: str = WHOLE_STUDY) -> Region:
        table = diagnostics_table(run, REGION_YEARS)
        rows = table[table["zone"] == zone]
        rows = rows[rows.groupby("aquifer")["year"].transform("size") > 1]
        return cls(with_storage(rows), zone, satellite_driver(run.study))

    @property
    def aquifers(self) -> list[str]:
        """Those with two whole years, the one with the most wells first."""
        return list(self._sizes.index)

    @property
    def _sizes(self) -> pd.Series:
        return self.rows.groupby("aquifer")["wells"].max().sort_values(ascending=False, kind="stable")

    def by_storage(self) -> list[str]:
        """`aquifers`, the one whose storage moves most first."""
        sizes = (
            self.rows.reindex(columns=["storage_mm"]).iloc[:, 0].groupby(self.rows["aquifer"]).std().fillna(0)
        )
        return sorted(self.aquifers, key=lambda name: -sizes[name])

    def main(self) -> Region:
        """Without the aquifers that have few of the wells."""
        shares = self._sizes / self._sizes.sum()
        kept = shares.index[shares >= min(MINOR_SHARE, shares.max())][:MOST_LINES]
        return replace(self, rows=self.rows[self.rows["aquifer"].isin(kept)])

    def only(self, aquifer: str, specific_yield: float | None = None) -> Region:
        return replace(self, rows=with_storage(self.rows[self.rows["aquifer"] == aquifer], specific_yield))

    def lines(self) -> dict[str, pd.DataFrame]:
        """Each aquifer's rows, under the name of its line."""
        unnamed = "Unknown aquifer" if len(self.aquifers) > 1 else "All wells"
        return {name or unnamed: self.rows[self.rows["aquifer"] == name] for name in self.aquifers}

    @property
    def has_storage(self) -> bool:
        return "storage_mm" in self.rows and bool(self.rows["storage_mm"].notna().any())

    def about(self) -> About:
        only = self.aquifers[0] if len(self.aquifers) == 1 else ""
        return About(among=", ".join(filter(None, [self.zone, only and f"aquifer {only}"])))

    def _clearest(self) -> list[tuple[str, pd.DataFrame]]:
        return sorted(self.lines().items(), key=lambda line: -_sure(line[1], "change").max())

    def finding(self) -> str:
        """About the aquifer that has most surely moved."""
        if self.rows.empty:
            return "The record is too short to show a change between years"
        name, rows = self._clearest()[0]
        first, last = rows.iloc[0], rows.iloc[-1]
        levels = f"Levels in “{name}”" if first["aquifer"] or len(self.aquifers) > 1 else "Levels"
        # A fall and a recovery may add up to nothing, and are still the story.
        legs = np.minimum(_sure(rows, "change"), _sure(rows, "later"))
        legs = legs.where(rows["change_m"] * rows["later_low_m"] < 0, 0)
        if legs.max() > 0:
            turn = rows.loc[(rows["change_m"].abs() * (legs > 0)).idxmax()]
            there, back = _moved(turn["change_m"], turn), _moved(last["change_m"] - turn["change_m"], turn)
            return f"{levels} {there} from {first['year']} to {turn['year']}, then {back} by {last['year']}"
        if _sure(rows, "change").iloc[-1] > 0:
            return f"{levels} {_moved(last['change_m'], last)} from {first['year']} to {last['year']}"
        levels = levels if _sure(rows, "change").any() else "Levels"
        return f"{levels} were not clearly higher or lower in {last['year']} than in {first['year']}"

    def context(self) -> str:
        """The last year's bands, and the wells behind them."""
        parts = []
        for name, rows in self._clearest()[:2]:
            last, fewest, most = rows.iloc[-1], rows["wells"].min(), rows["wells"].max()
            low, high = (length(last[f"change_{end}_m"], "+z" + _form(last)) for end in ("low", "high"))
            wells = (f"{fewest:,} to " if fewest < most else "") + counted(most, "well")
            label = f"{name} " if len(self.aquifers) > 1 else ""
            parts.append(f"{label}{low} to {high} {display().unit}, {wells} a year")
        return f"Change over the record (90% band): {'; '.join(parts)}." if parts else ""

    def storage_finding(self) -> str:
        """For a single aquifer that `has_storage`."""
        last, span = self.rows.iloc[-1], f"from {self.rows['year'].iloc[0]} to {self.rows['year'].iloc[-1]}"
        water, low, high = (last[f"storage{end}_mm"] for end in ("", "_low", "_high"))
        if low <= 0 <= high:
            form = "+z,.0f" if high - low > 20 else "+z.1f"
            return f"Storage did not clearly change {span}: {number(low, form)} to {number(high, form)} mm"
        volume = f", or {_volume(abs(last['storage_m3']))}" if np.isfinite(last["storage_m3"]) else ""
        return f"Storage {'rose' if water > 0 else 'fell'} {span} by {_two_figures(abs(water))} mm{volume}"

    def storage_context(self) -> str:
        area = self.rows["area_km2"].iloc[0]
        said = f"Over {_two_figures(area)} km². " if np.isfinite(area) else ""
        return f"{said}The 90% band leaves out any error in the specific yield."

    def satellite_line(self) -> tuple[str, pd.Series] | None:
        """Its name, and its yearly means. It has no zero of its own, so it is laid on the wells' mean."""
        if (
            self.satellite is None
            or "satellite_mm" not in self.rows
            or self.rows["satellite_mm"].isna().all()
        ):
            return None
        rows = self.rows.set_index("year")
        return column_label(self.satellite), rows["satellite_mm"] + (
            rows["storage_mm"] - rows["satellite_mm"]
        ).mean()


def _sure(rows: pd.DataFrame, band: str) -> pd.Series:
    """The least size of change that the band allows: 0 if it holds no change."""
    return np.maximum(rows[f"{band}_low_m"], -rows[f"{band}_high_m"]).clip(lower=0)


def _moved(change: float, row: pd.Series) -> str:
    return f"{'rose' if change > 0 else 'fell'} {amount(abs(change), _form(row))}"


def _form(row: pd.Series) -> str:
    return ".1f" if row["change_high_m"] - row["change_low_m"] > 0.5 else ".2f"


def _two_figures(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}"


def _volume(m3: float) -> str:
    size, name = (1e9, "billion m³") if m3 >= 1e9 else (1e6, "million m³") if m3 >= 1e6 else (1, "m³")
    return f"{_two_figures(m3 / size)} {name}"
