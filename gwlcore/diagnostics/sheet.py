"""The well sheet's figures: what moves each well, how fast, and how far its model can be trusted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.diagnostics.checks import with_verdicts
from gwlcore.diagnostics.faults import DRIFT, STEP
from gwlcore.diagnostics.rain import rain_responses
from gwlcore.diagnostics.residuals import WELLS_FOR_CORES
from gwlcore.diagnostics.responses import DAYS, StepResponses
from gwlcore.diagnostics.suspects import DRY, STUCK
from gwlcore.evaluation.outlook import long_table
from gwlcore.hydrology.ground import ceiling
from gwlcore.models.response.model import Response
from gwlcore.parallel import parallel_map
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

CAUSES = ("weather", "pumping", "other")
PARTS = (*CAUSES, "unexplained")
RAIN, PUMPING = "rain", "pumping"
GAINS = {RAIN: "rain_gain{}_m_per_mm_day", PUMPING: "pumping_gain{}_m"}
"""Column names, to be filled in with "", "_low" or "_high". Pumping's is the gain of doubling its mean rate."""
ENDS = ("", "_low", "_high")
FEWEST_PAIRS = 8
TREND_YEARS = 3
"""Over less, a trend would mostly measure the season."""


def component_table(model: Response, study: Study, wells: np.ndarray) -> pd.DataFrame:
    """A row per well and step. `base_m`, `weather_m`, `pumping_m` and `other_m` add up to `simulated_m`.

    `other_m` holds the other drivers, and `trend_m`: the straight line that the model fits for want of a cause.
    """
    parts = {f"{name}_m": values for name, values in model.components(study, wells).items()}
    # The record shows how pumping's part varies, and hardly how large it is. Without it, a water table would
    # still lie below the ground, as it does in a what-if.
    above = parts["base_m"] - ceiling(study.of_wells(wells))[:, None]
    above = np.minimum(above, -parts["pumping_m"].max(axis=1, keepdims=True)).clip(0)
    parts |= {"base_m": parts["base_m"] - above, "pumping_m": parts["pumping_m"] + above}
    simulated = sum(parts.values(), np.zeros(1))
    columns = {
        "well_id": study.wells.index[wells].to_numpy()[:, None],
        "date": study.dates.to_numpy(),
        "observed_m": study.observed[wells],
        "simulated_m": simulated,
        **{f"{name}_m": parts[f"{name}_m"] for name in ("base", "weather", "pumping")},
        "other_m": parts["other_m"] + parts["trend_m"],
        "trend_m": parts["trend_m"],
    }
    return long_table(columns, np.isfinite(simulated))


@dataclass(frozen=True)
class Modelled:
    """What the model says of some wells: all that their sheets need, here or in another process."""

    study: Study
    """Of these wells alone."""
    parts: dict[str, np.ndarray]
    pumping_responses: np.ndarray | None
    pumping_told: np.ndarray

    @classmethod
    def of(cls, model: Response, study: Study, wells: np.ndarray) -> Modelled:
        own = replace(study.of_wells(wells), pumping=None, zones=None, dropped=study.dropped.iloc[:0])
        responses = model.drawdown_.step_response(study, wells, DAYS) if study.pumping else None
        return cls(own, model.components(study, wells), responses, model.drawdown_.responds[wells])

    @cached_property
    def responses(self) -> dict[str, StepResponses]:
        """To 1 mm of rain a day, and to all recorded pumping at its mean rate, where the study has them."""
        causes = list(np.nan_to_num([self.parts["pumping"], self.parts["other"]]))
        rain = rain_responses(self.study, causes) if "precipitation_mm" in self.study.drivers else None
        found = {RAIN: rain, PUMPING: self.pumping_responses}
        return {stress: StepResponses.of(levels) for stress, levels in found.items() if levels is not None}


def _mean_pumping(study: Study) -> float:
    """What all recorded pumps extract together, in the study's unit of pumping per day."""
    assert study.pumping is not None
    recorded, volumes = slice(study.pumping.first, None), study.pumping.values
    taken = volumes[:, recorded].sum(axis=0, dtype=float, where=volumes[:, recorded] > 0)
    return float(np.mean(taken / study.timeline.days[recorded]))


def sheet_table(
    model: Response, study: Study, wells: np.ndarray, tested: pd.DataFrame, suspects: pd.DataFrame
) -> pd.DataFrame:
    """By `well_id`, for those of `wells` that have a simulation.

    `tested` is the simulation of the test period, from a fit that had not seen it.
    """
    tasks = ((Modelled.of(model, study, part),) for part in chunks(wells, 8 * len(study.timeline)))
    table = pd.concat(parallel_map(_figures, tasks, cores=len(wells) > WELLS_FOR_CORES)).dropna(
        subset="explained"
    )
    if study.pumping and study.pumping.unit == "volume_m3":
        table["pumping_gain_m_per_1000_m3_day"] = table["pumping_gain_m"] * 1000 / (_mean_pumping(study) or 1)
    errors = np.square(tested["observed_m"] - tested["level_m"]).groupby(tested["well_id"])
    squares = errors.mean().where(errors.count() >= FEWEST_PAIRS).reindex(table.index)
    lasting = suspects[suspects["in_use"] & suspects["kind"].isin([STEP, DRIFT, STUCK, DRY])]
    # A stress that hardly moves the well need not be well known.
    matters = {
        stress: table[f"{cause}_share"] > 0.1 for stress, cause in ((RAIN, "weather"), (PUMPING, "pumping"))
    }
    widths, times = [], []
    for stress, name in GAINS.items():
        gain, low, high = (table[name.format(end)].where(matters[stress]) for end in ENDS)
        widths.append((high - low) / 2 / gain.abs())
        times.append(table[f"{stress}_t95_days"].where(matters[stress]) / 365.25)
    return with_verdicts(
        table.assign(
            explained_in_test=1 - squares / table["deviation_m"] ** 2,
            response_share=np.fmax(*times) / table["years"],
            gain_error=np.fmax(*widths),
            lasting_suspects=lasting["well_id"].value_counts().reindex(table.index, fill_value=0),
        )
    )


def _figures(modelled: Modelled) -> pd.DataFrame:
    study, parts, observed = modelled.study, dict(modelled.parts), modelled.study.observed
    read, per_year = np.isfinite(observed), study.timeline.per_year
    residuals = observed - sum(parts.values())
    parts["unexplained"] = residuals + parts["trend"]
    count = np.maximum(read.sum(axis=1), 1)

    def centred(values: np.ndarray) -> np.ndarray:
        values = np.where(read, values, 0)
        return (values - (values.sum(axis=1) / count)[:, None]) * read

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return above / np.where(below > 0, below, np.nan)

    series = {name: centred(parts[name]) for name in PARTS}
    variances = {name: np.square(values).sum(axis=1) / count for name, values in series.items()}
    whole = np.square(centred(observed)).sum(axis=1) / count
    years = centred(np.arange(read.shape[1]) / per_year)
    span = (study.latest - read.argmax(axis=1) + 1) / per_year
    moment = np.square(years).sum(axis=1) * (span >= TREND_YEARS)
    trends = {name: ratio((values * years).sum(axis=1), moment) for name, values in series.items()}

    left, pairs = centred(residuals), (read[:, per_year:] & read[:, :-per_year]).sum(axis=1)
    lagged = ratio((left[:, per_year:] * left[:, :-per_year]).sum(axis=1), pairs * (pairs >= FEWEST_PAIRS))
    errors = np.square(left).sum(axis=1) / count
    columns = {
        "readings": read.sum(axis=1),
        "years": span,
        "deviation_m": np.sqrt(whole),
        "rmse_m": np.sqrt(errors),
        "explained": 1 - ratio(errors, whole),
        **{f"{name}_share": ratio(variances[name], sum(variances.values(), np.zeros(1))) for name in PARTS},
        "trend_m_per_year": sum(trends.values()),
        **{f"{name}_trend_m_per_year": trends[name] for name in PARTS},
        "trend_left": ratio(np.abs(trends["unexplained"]) * span, np.sqrt(whole)),
        "error_correlation": ratio(lagged, errors).clip(-1, 1),
        "pumping_told": modelled.pumping_told,
    }
    for stress, name in GAINS.items():
        unknown = np.full((len(ENDS), len(observed)), np.nan)
        found = modelled.responses.get(stress)
        gains, times = (found.gains(), found.times()) if found else (unknown, unknown)
        columns |= {name.format(end): values for end, values in zip(ENDS, gains, strict=True)}
        columns |= {f"{stress}_t95{end}_days": values for end, values in zip(ENDS, times, strict=True)}
    return pd.DataFrame(columns, study.wells.index)
