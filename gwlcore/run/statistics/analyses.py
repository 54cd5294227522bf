"""Tables that are derived from a run on demand: density areas, skill drivers, and models side by side.

Those in `export.ANALYSES` take `(run, model, lead)`, where no lead means the run's default.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gwlcore.evaluation import association, comparison
from gwlcore.evaluation.density import DENSEST_SHARE, Density, has_density
from gwlcore.evaluation.status import in_drought
from gwlcore.metrics import score
from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.models.registry import ENSEMBLE, PERSISTENCE
from gwlcore.run.folder import Run
from gwlcore.run.statistics.residuals import forecast_errors, targets
from gwlcore.run.statistics.scorebook import Scorebook
from gwlcore.run.statistics.summary import default_lead
from gwlcore.run.storage.results import Results
from gwlcore.study.chunks import chunks
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

if TYPE_CHECKING:
    import geopandas as gpd

Scores = dict[str, pd.DataFrame]
LASTING = ("stretches", "better_in", "stretch_gain", "stretch_p", "lasts")


def areas(
    run: Run,
    model: str = ENSEMBLE,
    lead: int | None = None,
    bandwidth_m: float | None = None,
    share: float = DENSEST_SHARE,
) -> gpd.GeoDataFrame:
    """The high-density areas. `median_nse` is that of a true forecast, with the weather unknown."""
    lead = lead or default_lead(run)
    table, members = well_density(run.study, bandwidth_m).areas(share)
    for weather, column in zip(WEATHER_MODES, ("median_nse", "median_nse_weather_observed"), strict=True):
        by_area = _skill(run, model, weather, lead, "nse").groupby(members)
        table[column] = table["area"].map(by_area.median())
    table["wells_with_nse"] = by_area.count().reindex(table["area"], fill_value=0).to_numpy()
    first = ["area", "wells", "median_nse"]
    return table.assign(model=model, weather="unknown", lead=lead)[
        [*first, "model", "weather", "lead", *table.columns.drop(first)]
    ]


def features(run: Run, model: str = ENSEMBLE, lead: int | None = None) -> pd.DataFrame:
    """`well_features` as a table; it is the same for every model and lead."""
    return well_features(run).reset_index()


def skill_drivers(
    run: Run, model: str = ENSEMBLE, lead: int | None = None, metric: str = "nse"
) -> pd.DataFrame:
    """Every feature and attribute, tested against a score."""
    described, points = well_features(run), well_points(run.study)

    def table(weather: Weather, lead: int) -> pd.DataFrame:
        skill = _skill(run, model, weather, lead, metric)
        return association.associations(described, skill, points).assign(model=model, metric=metric)

    return _in_both_modes(run, lead, table)


def skill_by_category(
    run: Run, model: str = ENSEMBLE, lead: int | None = None, metric: str = "nse"
) -> pd.DataFrame:
    """The quartiles of a score in each category of each attribute, and in each third of each quantity."""
    described = well_features(run)

    def table(weather: Weather, lead: int) -> pd.DataFrame:
        skill = _skill(run, model, weather, lead, metric)
        groups = {name: association.skill_by_group(column, skill) for name, column in described.items()}
        return pd.concat(groups, names=["feature"]).reset_index(0).assign(model=model, metric=metric)

    return _in_both_modes(run, lead, table)


def leaderboard(run: Run, model: str = ENSEMBLE, lead: int | None = None) -> pd.DataFrame:
    """Every model, member and variant, ranked on the same wells and dates."""
    return _compared(
        run, lead, run.models(), lambda scores, metric: timed(run, comparison.leaderboard(scores, metric))
    )


def model_tests(run: Run, model: str = ENSEMBLE, lead: int | None = None) -> pd.DataFrame:
    """Tests between every two models, members and variants. `significant` is their `Duel`'s verdict."""
    book = Scorebook(run)

    def table(weather: Weather, lead: int) -> pd.DataFrame:
        scores = shared_scores(book, weather, lead)
        return tests_between(book, scores, comparison.usable_metric(scores, "nse"), weather, lead)

    return _in_both_modes(run, lead, table)


def tests_between(book: Scorebook, scores: Scores, metric: str, weather: Weather, lead: int) -> pd.DataFrame:
    """The papers' tests of these `shared_scores`, and beside them what each pair's `Duel` finds."""
    table = comparison.pair_tests(comparison.on_same_wells(scores, metric), metric)
    duels = [book.duel(*pair, weather, lead) for pair in zip(table["model"], table["other"], strict=True)]
    lasting = {name: [getattr(duel, name) for duel in duels] for name in LASTING}
    return table.assign(metric=metric, **lasting, significant=[bool(duel.verdict) for duel in duels])


def winners(run: Run, model: str = ENSEMBLE, lead: int | None = None) -> pd.DataFrame:
    """The best single model at each well."""

    def table(scores: Scores, metric: str) -> pd.DataFrame:
        return comparison.winners(comparison.on_same_wells(scores, metric), metric).reset_index()

    return _compared(run, lead, single_models(run.models()), table)


def single_models(names: Sequence[str]) -> list[str]:
    """Without the blend, members and variants."""
    return [name for name in names if name != ENSEMBLE and "/" not in name]


def well_density(study: Study, bandwidth_m: float | None = None) -> Density:
    """Of the wells that models learn from."""
    return Density.of(study.wells.iloc[study.modelled], bandwidth_m)


def well_points(study: Study) -> pd.DataFrame:
    """Easting and northing in metres, by `well_id`."""
    return pd.DataFrame(Plane(study.wells).metres(study.wells), study.wells.index)


def well_features(run: Run) -> pd.DataFrame:
    """By `well_id`: the hydrograph's features, what the positions tell, and the static attributes."""
    study = run.study
    table = run.features().set_axis(study.wells.index)
    if has_density(study.wells.iloc[study.modelled]):
        table["wells_per_1000_km2"] = well_density(study).at_wells()
    if study.pumping is not None and len(pumps := study.pumping.pumps[["lon", "lat"]].dropna()):
        from scipy.spatial import KDTree

        points = well_points(study).dropna()
        distance = KDTree(Plane(study.wells).metres(pumps)).query(points)[0]
        table["nearest_pump_km"] = pd.Series(distance / 1000, points.index)
    attributes = study.attributes.assign(zone=study.wells["zone"].replace("", np.nan))
    return table.join(attributes.dropna(axis=1, how="all"), rsuffix=" (attribute)")


def shared_scores(
    book: Scorebook,
    weather: Weather,
    lead: int,
    models: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
) -> Scores:
    """Each model's scores by `well_id`, over only those forecasts that all of them made.

    A model with too few forecasts to be ranked with the others is not in the result.
    """
    run, names, columns = book.run, models or book.models, columns or ["n", *book.metrics, "drought_n"]
    every = book.counts(PERSISTENCE, weather, lead)
    counts = {name: book.counts(name, weather, lead) for name in names}
    # At most wells each model's count shows that it made all forecasts or none, which saves reading gigabytes.
    patchy = np.flatnonzero(np.any([(count > 0) & (count != every) for count in counts.values()], axis=0))
    whole = np.setdiff1d(np.flatnonzero(every), patchy)
    made = {name: _made(book, name, weather, lead, patchy) for name in names}
    kept, shared = comparison.shared_forecasts(
        {name: np.r_[counts[name][whole], made[name].ravel()] for name in names}
    )
    both = shared[len(whole) :].reshape(made[names[0]].shape) > 0
    ranked = np.union1d(whole[shared[: len(whole)] > 0], patchy[both.any(axis=1)])
    scores = {}
    for name in kept:
        table = book.scores(name, weather, lead, columns).reindex(book.wells).astype(float)
        # The stored scores hold wherever the model made no forecast that another lacks.
        differing = np.flatnonzero((made[name] != both).any(axis=1) & both.any(axis=1))
        for rows in chunks(differing, len(run.study.split.origins) * run.settings.horizon):
            rescored = _rescored(run.results(name), weather, lead, patchy[rows], both[rows])
            table.iloc[patchy[rows]] = np.column_stack([rescored[column] for column in columns])
        scores[name] = table.iloc[ranked]
    return scores


def _made(book: Scorebook, model: str, weather: Weather, lead: int, wells: np.ndarray) -> np.ndarray:
    """(wells, test origins): the scored forecasts that the model made."""
    return np.isfinite(forecast_errors(book.run, model, weather, lead, wells))


def timed(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """With the `training_s` of each row's `model`. That of the blend includes its members'."""

    def seconds(name: str) -> float:
        about = run.results(name).about
        return about["seconds"] + (sum(map(seconds, about["members"])) if name == ENSEMBLE else 0)

    return table.assign(training_s=table["model"].map(seconds))


def _skill(run: Run, model: str, weather: Weather, lead: int, metric: str) -> pd.Series:
    return run.table("skill", model, ["well_id", metric], weather=weather, lead=lead).set_index("well_id")[
        metric
    ]


def _rescored(
    results: Results, weather: Weather, lead: int, wells: np.ndarray, shared: np.ndarray
) -> dict[str, np.ndarray]:
    values = {name: array[..., lead - 1] for name, array in results.tested(weather, wells)[0].items()}
    drought = in_drought(results.study, wells).take(targets(results.study, lead), 1, mode="clip")
    return score(np.where(shared, values["observed_m"], np.nan), values["level_m"], values, drought)


def _in_both_modes(run: Run, lead: int | None, table: Callable[[Weather, int], pd.DataFrame]) -> pd.DataFrame:
    lead = lead or default_lead(run)
    both = pd.concat([table(weather, lead).assign(weather=weather, lead=lead) for weather in WEATHER_MODES])
    first = [name for name in ("model", "other", "weather", "lead", "metric") if name in both]
    return both[[*first, *both.columns.drop(first)]].reset_index(drop=True)


def _compared(
    run: Run, lead: int | None, models: list[str], table: Callable[[Scores, str], pd.DataFrame]
) -> pd.DataFrame:
    book = Scorebook(run)

    def compare(weather: Weather, lead: int) -> pd.DataFrame:
        scores = shared_scores(book, weather, lead, models)
        metric = comparison.usable_metric(scores, "nse")
        return table(scores, metric).assign(metric=metric)

    return _in_both_modes(run, lead, compare)
