"""How well a model forecasts, always beside the baselines and on the same wells."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.evaluation.comparison import on_same_wells
from gwlcore.evaluation.duel import Duel
from gwlcore.metrics import FEWEST_FOR_NSE, FEWEST_IN_DROUGHT, METRICS, Metric, score
from gwlcore.models.base import Weather
from gwlcore.models.registry import BASELINES, PERSISTENCE, SEASONAL, model_title
from gwlcore.run.statistics.scorebook import Scorebook, rows_among
from gwlcore.study.study import Study
from gwlcore.views.about import About
from gwlcore.views.display import amount
from gwlcore.views.text import WEATHER, capitalised, counted, number, share_of_wells

Scores = Mapping[str, pd.DataFrame]
"""A table by `well_id` for each name of `with_baselines`."""

TRUST_COLUMNS = ("n", "nse", "rmse_m", "coverage80", "coverage95")
"""What `trust_sentence` needs of a skill table."""
GAIN, SKILL_SCORE = "gain", "skill_score"
RELATIVE = {GAIN: "rmse_m", SKILL_SCORE: "quantile_loss_m"}
"""Scores that are the share of a baseline's error that the model saves, each with that error."""
SCORES = {
    GAIN: Metric(
        "Gain over baseline", "The share of the better baseline's miss (RMSE) that is saved.", "high"
    ),
    SKILL_SCORE: Metric(
        "Skill score",
        "The share of the seasonal baseline's quantile loss that is saved. It judges the bands too.",
        "high",
    ),
    **METRICS,
}
SHARES = (*RELATIVE, "coverage80", "coverage95")
"""Written as percentages."""
IN_DROUGHTS = ("drought_rmse_m", "drought_bias_m")
OF_BANDS = ("coverage80", "coverage95", "width95_m", "deviation95_m", "quantile_loss_m")


def with_baselines(model: str) -> list[str]:
    return list(dict.fromkeys([model, *reversed(BASELINES)]))


def offered_scores(book: Scorebook) -> list[str]:
    return [name for name in SCORES if RELATIVE.get(name, name) in book.metrics]


def metric_label(metric: str) -> str:
    """For an axis, a legend or a column, which are drawn in metres."""
    about = SCORES[metric]
    return f"{about.title} ({about.unit})" if about.unit else about.title


def score_text(value: float, metric: str, missing: str = "not defined") -> str:
    """With its unit."""
    if metric in SHARES:
        return number(value, "+z.0%" if metric in RELATIVE else ".0%", missing)
    return amount(value, missing=missing) if SCORES[metric].unit == "m" else number(value, missing=missing)


def in_sentence(metric: str) -> str:
    """The score's title, in small letters unless it is an abbreviation."""
    title = SCORES[metric].title
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def coverage(table: pd.DataFrame, band: int = 80) -> float:
    """The share of all scored readings that fell inside the band."""
    known = table[table[f"coverage{band}"].notna()]
    return float(np.average(known[f"coverage{band}"], weights=known["n"])) if len(known) else np.nan


def tested_period(study: Study) -> str:
    return About.backtest(study).period


def trust_sentence(scores: Scores, ahead: str, weather: str = "unknown") -> str:
    """The backtest in a sentence, for one well or for the median of many."""
    own, *baselines = scores
    if scores[own].empty:
        return f"No forecast {ahead} ahead could be scored in the backtest."
    metric = "nse" if len(on_same_wells(scores, "nse")) else "rmse_m"
    values = on_same_wells(scores, metric)
    name, medians = "median " * (len(values) > 1) + SCORES[metric].title, values.median()
    where = f" at {counted(len(values), 'well')}" * (len(values) < len(scores[own]))
    beside = ", ".join(
        f"{model_title(other).lower()} {score_text(medians[other], metric)}" for other in baselines
    )
    held = [coverage(scores[own], band) for band in (80, 95)]
    bands = " The 80% and 95% bands held {:.0%} and {:.0%} of readings.".format(*held)
    return (
        f"Backtest {ahead} ahead, {WEATHER[weather]}: {'' if metric == 'nse' else 'NSE not defined; '}"
        f"{name} {score_text(medians[own], metric)}{where} ({beside}).{bands if np.isfinite(held).all() else ''}"
    )


def score_table(scores: Scores) -> pd.DataFrame:
    """A row per metric and a column per model: medians over the same wells."""
    stored = [metric for metric in METRICS if all(metric in table for table in scores.values())]
    medians = {metric_label(metric): on_same_wells(scores, metric).median() for metric in stored}
    return pd.DataFrame(medians).T.rename(columns=model_title).rename_axis("Score").reset_index()


def medians_by_lead(by_lead: Scores) -> pd.DataFrame:
    """From (wells, leads) tables of one metric: a row per lead, over the wells that all models have."""
    own, *others = by_lead.values()
    shared = own.notna()
    for table in others:
        shared &= table.reindex_like(own).notna()
    medians = {name: table.reindex_like(own).where(shared).median() for name, table in by_lead.items()}
    return pd.DataFrame(medians).rename_axis("lead")


def simulation_sentence(simulation: pd.DataFrame) -> str:
    """How one well's simulation fared, with the measured coverage of its band."""
    read = simulation.dropna(subset="observed_m")
    if read.empty:
        return "The simulation has no test reading to be scored against."
    rmse = score(read["observed_m"].to_numpy(), read["level_m"].to_numpy())["rmse_m"]
    held = read["observed_m"].between(read["low95_m"], read["high95_m"]).mean()
    band = f" Its 95% band held {held:.0%} of readings." if read["low95_m"].notna().any() else ""
    return f"The simulation's RMSE is {amount(float(rmse))}.{band}"


def reservation(lasts: bool) -> str:
    """Why a gap is no verdict."""
    return "is too small to matter" if lasts else "could be chance"


def outcome(duel: Duel, other: str) -> str:
    """What follows "the model did"."""
    if duel.verdict:
        return f"clearly {'better' if duel.verdict > 0 else 'worse'} than {other}"
    if duel.side > 0:
        return f"better than {other}, though the gain {reservation(duel.lasts)}"
    return f"no better than {other}"


def duel_evidence(duel: Duel, other: str) -> str:
    """The counts behind a verdict."""
    said = f"It misses by less than the {model_title(other).lower()} at {share_of_wells(duel.better_at, duel.wells)}"
    if duel.stretches < 2:
        return f"{said}. The test period is too short to show whether that lasts."
    return f"{said}, and in {duel.better_in} of the test period's {duel.stretches} stretches."


@dataclass(frozen=True)
class Skill:
    """One model's backtest at one lead, at all wells or at some."""

    book: Scorebook
    model: str
    weather: Weather
    lead: int
    only: pd.Index | None = None
    """These wells of the trained study."""
    among: str = ""

    @property
    def study(self) -> Study:
        return self.book.run.study

    @property
    def wells(self) -> pd.Index:
        return self.book.wells if self.only is None else self.only

    @cached_property
    def rival(self) -> str:
        return self.book.rival(self.model, self.weather, self.lead)

    @cached_property
    def duel(self) -> Duel:
        return self.book.duel(self.model, self.rival, self.weather, self.lead, self.only)

    def about(self, wells: int | None = None, well: str | None = None) -> About:
        known = {"model": self.model, "weather": self.weather, "lead": self.lead}
        return About.backtest(self.study, well=well, wells=wells, among="" if well else self.among, **known)

    def scores(self, columns: Sequence[str]) -> Scores:
        """The stored scores of the model and of the baselines."""
        return {name: self._stored(name, columns) for name in with_baselines(self.model)}

    def own(self, metric: str) -> pd.Series:
        """The model's score at each well that has one."""
        return self._score(self.model, metric).dropna().rename(metric)

    def beside_baselines(self, metric: str) -> pd.DataFrame:
        """A column for the model and for each baseline, at the wells where all have the score."""
        return pd.DataFrame({name: self._score(name, metric) for name in with_baselines(self.model)}).dropna()

    def by_lead(self, metric: str) -> pd.DataFrame:
        """The medians of `beside_baselines`, with a row for each lead."""
        stored = RELATIVE.get(metric, metric)
        tables = {name: self.book.by_lead(name, self.weather, stored) for name in with_baselines(self.model)}
        if metric in RELATIVE:
            reference = tables[self._reference(metric)]
            tables = {name: 1 - table / reference.where(reference > 0) for name, table in tables.items()}
        return medians_by_lead({name: self._kept(table) for name, table in tables.items()})

    def finding(self) -> str:
        ahead, duel = self.about().ahead, self.duel
        if not duel.wells:
            return f"No forecast {ahead} ahead could be scored"
        ahead = f"Given the weather {ahead}" if self.weather == "observed" else ahead
        useful = share_of_wells(duel.better_at, duel.wells)
        if duel.verdict < 0:
            only = "only " * bool(duel.better_at)
            rival = model_title(self.rival).lower()
            return f"{ahead} ahead, the {rival} does better: forecasts are useful at {only}{useful}"
        overall = (
            f", though the gain {reservation(duel.lasts)}" if duel.side > 0 else ", with no gain overall"
        )
        return f"{ahead} ahead, forecasts are useful at {useful}{overall * bool(duel.better_at and not duel.verdict)}"

    def context(self) -> str:
        wells = f"Only {self.among}. " if self.among else ""
        return (
            f"{wells}Useful means a smaller miss than the {model_title(self.rival).lower()}'s. "
            f"Tested from {tested_period(self.study)}, {WEATHER[self.weather]}."
        )

    def verdict(self) -> str:
        """The same in a line, for a page that is about something else."""
        if not self.duel.wells:
            return f"No forecast {self.about().ahead} ahead could be scored in the backtest."
        return f"In the backtest, this did {outcome(self.duel, f'the {model_title(self.rival).lower()}')}."

    def left_out(self, metric: str) -> pd.Series:
        """Why each well without this score has none."""
        study, wells = self.study, self.wells.difference(self.own(metric).index, sort=False)
        rows, split, stored = study.wells.index.get_indexer(wells), study.split, RELATIVE.get(metric, metric)
        excluded = study.wells["excluded"].to_numpy()[rows]
        count, possible = (
            self.book.counts(name, self.weather, self.lead)[rows] for name in (self.model, PERSISTENCE)
        )
        of_variance = metric not in RELATIVE and not SCORES[metric].unit
        reasons = {
            "no reading in the test period": ~np.isfinite(
                study.observed[rows, split.test_from : split.test_end]
            ).any(axis=1),
            f"no test reading with a known level {self.about().ahead} before it": possible == 0,
            "this model made no forecast there": count == 0,
            f"under {FEWEST_IN_DROUGHT} test readings in a drought": np.full(
                len(rows), stored in IN_DROUGHTS
            ),
            "no tested band in its seasons": np.full(len(rows), stored in OF_BANDS),
            f"under {FEWEST_FOR_NSE} test readings": of_variance & (count < FEWEST_FOR_NSE),
        }
        why = np.select(
            list(reasons.values()), list(reasons), "a level or a forecast that never changed in the test"
        )
        return pd.Series(np.where(excluded == "", why, excluded), wells, dtype=str)

    def _reference(self, metric: str) -> str:
        return self.rival if metric == GAIN else SEASONAL

    def _score(self, name: str, metric: str) -> pd.Series:
        if metric not in RELATIVE:
            return self._stored(name, [metric])[metric]
        reference, error = self._reference(metric), RELATIVE[metric]
        if metric == GAIN and name != reference:
            own, other = (
                column
                for _, column in self._kept(
                    self.book.paired_rmse(name, reference, self.weather, self.lead)
                ).items()
            )
        else:
            own, other = (self._stored(model, [error])[error] for model in (name, reference))
        return 1 - own / other.where(other > 0)

    def _stored(self, name: str, columns: Sequence[str]) -> pd.DataFrame:
        return self._kept(self.book.scores(name, self.weather, self.lead, columns))

    def _kept(self, table: pd.DataFrame) -> pd.DataFrame:
        return rows_among(table, self.only)


def left_out_note(reasons: pd.Series) -> tuple[str, str]:
    """From `Skill.left_out`: one line, and the detail behind it."""
    counts = reasons.value_counts()
    if len(counts) < 2:
        return (f"No score at {counted(len(reasons), 'well')}: {counts.index[0]}." if len(counts) else ""), ""
    each = (f"{capitalised(str(reason))}: {counted(count, 'well')}." for reason, count in counts.items())
    return f"No score at {counted(len(reasons), 'well')}.", " ".join(each)


def course_finding(medians: pd.DataFrame, metric: str, step: str) -> str:
    """From `Skill.by_lead`."""
    known, title = medians.iloc[:, 0].dropna(), f"The median {in_sentence(metric)}"
    if len(known) < 2:
        return title
    first, last = (
        f"{score_text(known.iloc[at], metric)} at {counted(known.index[at], step)}" for at in (0, -1)
    )
    return f"{title} goes from {first} to {last}"


def spread_finding(values: pd.DataFrame, metric: str) -> str:
    """From `Skill.beside_baselines`."""
    if len(values) < 4:
        return f"{SCORES[metric].title} at each well"
    low, high = (score_text(value, metric) for value in values.iloc[:, 0].quantile([0.25, 0.75]))
    return f"At the middle half of wells, the {in_sentence(metric)} is {low}" + (
        f" to {high}" if high != low else ""
    )
