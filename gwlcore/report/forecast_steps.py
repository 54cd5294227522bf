"""The story's first half: where the groundwater stands, where it is heading, how surely, and why."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.outlook import assumptions
from gwlcore.figures import shap, skill, status, theme
from gwlcore.figures.hydrograph import Hydrograph, Period
from gwlcore.figures.ranges import rows_chart
from gwlcore.figures.text import counted, date_label, number, plotly_text
from gwlcore.models.registry import ENSEMBLE, PERSISTENCE, SEASONAL, model_title
from gwlcore.report.step import Panel, Step
from gwlcore.run.folder import Run
from gwlcore.run.statistics.summary import default_lead, longest_lead
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.study import Study

MINOR_SHARE = 0.1
"""An aquifer with a smaller share of the wells than this gets no line, unless it is the largest."""
MOST_BARS = 8
MOST_WELLS = 3000
"""The typical well of a larger network is taken from a sample of this many."""


def stands(run: Run) -> Step:
    study, now = run.current_study(), run.status()
    table, step = status.standing(now), study.timeline.step
    return Step(
        status.status_finding(table),
        f"Readings as of {date_label(now['as_of'].iloc[0], step)}. "
        "Low means in the lowest quarter of the well's own record for that month.",
        [Panel("Each well against its own record", status.status_map(study, table)), history(study)],
        class_numbers(table, "status"),
        f"A depleted aquifer can be high for its own record. {status.status_caveats(table, 'status', step)}",
    )


def heading(run: Run) -> Step:
    study, (colouring, counts, lead) = run.current_study(), _worst_ahead(run)
    then = run.outlook(lead=lead, columns=["well_id", *status.OUTLOOK_COLUMNS]).set_index("well_id")
    step, table = study.timeline.step, status.standing(run.status(), then)
    ahead, chart = counted(lead, step), status.counts_chart(counts, step)
    worst = f"That is the worst {step} of the next {longest_lead(run)}. " if colouring == "threshold" else ""
    return Step(
        status.status_finding(table, colouring, ahead),
        worst + assumptions(study),
        [
            Panel(f"Each well in {ahead}", status.status_map(study, table, colouring)),
            Panel(f"Wells in each class, {step} by {step}", chart, counts.reset_index()),
        ],
        class_numbers(table, colouring),
        status.status_caveats(table, colouring, step),
    )


def _worst_ahead(run: Run) -> tuple[str, pd.DataFrame, int]:
    """The colouring, its counts by lead, and the lead that the story is about.

    Against the study's own thresholds that is the worst tested lead, since a wet season would give false comfort.
    """
    now, outlook = run.status(), run.outlook(columns=["well_id", "lead", *status.OUTLOOK_COLUMNS])
    if now["warning_statistical"].all():
        return "status", status.counts_by_lead(now, outlook), default_lead(run)
    counts = status.counts_by_lead(now, outlook, "threshold")
    ahead = counts.loc[1 : longest_lead(run)]
    ranked = ahead.assign(low=ahead[status.WARNING] + ahead[status.CRITICAL])
    return "threshold", counts, int(ranked.sort_values(["low", status.CRITICAL], kind="stable").index[-1])


def story_lead(run: Run) -> int:
    """The lead of `heading`, which the other steps and each well's finding keep to."""
    if ENSEMBLE not in run.models() or run.status()["warning_statistical"].all():
        return default_lead(run)
    return _worst_ahead(run)[2]


def trust(run: Run, lead: int) -> Step:
    """In metres, which need no explaining; the NSE is in the small print."""
    step = run.study.timeline.step
    columns, models = ["well_id", "lead", *skill.TRUST_COLUMNS], skill.with_baselines(ENSEMBLE)
    tables = {name: run.table("skill", name, columns, weather="unknown") for name in models}
    scores = {name: table[table["lead"] == lead].set_index("well_id") for name, table in tables.items()}
    misses, ahead = skill.on_same_wells(scores, "rmse_m").median(), counted(lead, step)
    if misses.isna().any():
        return Step(
            "The forecasts could not be tested",
            f"No forecast {ahead} ahead met a reading in the test period.",
        )
    by_lead = skill.medians_by_lead(
        {
            name: table.pivot(index="well_id", columns="lead", values="rmse_m")
            for name, table in tables.items()
        }
    )
    chart = skill.lead_chart(by_lead, "rmse_m", step, lead).update_yaxes(
        title_text="Typical miss (m)", rangemode="tozero"
    )
    labels = {
        ENSEMBLE: "Typical miss",
        SEASONAL: "Adding only the usual season",
        PERSISTENCE: "Assuming no change",
    }
    numbers = [
        (f"{number(misses[name])} m", label, theme.model_colour(name)) for name, label in labels.items()
    ]
    own, rule = misses[ENSEMBLE], misses.drop(ENSEMBLE).min()
    return Step(
        f"{ahead} ahead, the forecast typically misses by {number(misses[ENSEMBLE])} m"
        + ("" if own < 0.95 * rule else f", {'little' if own < rule else 'no'} better than a simple rule"),
        f"Tested from {skill.tested_period(run.study)}, which the models had not seen, "
        "without knowing the weather to come.",
        [
            Panel("The typical miss at each well (RMSE)", skill.skill_map(run.study, scores, "rmse_m")),
            Panel("The miss against how far ahead we look", chart, by_lead.reset_index()),
        ],
        [*numbers, (number(skill.coverage(scores[ENSEMBLE]), ".0%", "–"), "Inside the 80% band")],
        skill.trust_sentence(scores, ahead),
    )


def drives(run: Run, lead: int) -> Step:
    model, step = run.models_with("shap")[0], run.study.timeline.step
    leads = run.table("shap", model, ["lead"])["lead"].unique()
    if not len(leads):
        return Step("No forecast could be explained", "")
    lead = int(leads[np.abs(leads - lead).argmin()])
    table = run.table("shap", model, lead=lead)
    sizes, wells = (
        shap.importance(table).head(MOST_BARS),
        shap.input_map(run.study, shap.outlook_parts(table)),
    )
    chart = rows_chart(sizes.index, "Average push on the forecast (m)", 30).add_bar(
        x=sizes,
        y=np.arange(len(sizes)),
        orientation="h",
        marker_color=wells.scale.colours(sizes.index.to_numpy()),
        hovertemplate="%{x:.2f} m<extra></extra>",
    )
    return Step(
        shap.shap_finding(table, counted(lead, step)),
        "How far each influence pushes a forecast up or down from the well's usual level.",
        [
            Panel("The strongest influence at each well", wells),
            Panel("Over all wells", chart, sizes.rename("mean_size_m").reset_index()),
        ],
        note=f"Shapley values of “{model_title(model)}”. They show what it leans on, which need not be the cause.",
    )


def history(study: Study, among: np.ndarray | bool = True) -> Panel:
    """A line for each of the largest aquifers. `among` is a mask of wells."""
    kept = np.flatnonzero((study.wells["excluded"] == "").to_numpy() & among)
    kept = np.sort(np.random.default_rng(0).permutation(kept)[:MOST_WELLS])
    yearly = pd.DataFrame(study.observed[kept].T).groupby(study.dates.year.rename("year"))
    means, counts = yearly.mean(), yearly.count()
    # A part of a year would show its season.
    means = means.where(counts >= 0.75 * counts.where(counts > 0).median())
    departures, aquifers = (means - means.mean()).T, pd.Series(aquifer_of(study)[kept])
    shares = aquifers.value_counts(normalize=True)
    rows = (
        departures.groupby(aquifers)
        .median()
        .loc[shares.index[shares >= min(MINOR_SHARE, shares.max())]]
        .T.dropna(how="all")
    )
    rows = rows.rename(
        columns=lambda name: str(name) or ("Unknown aquifer" if aquifers.nunique() > 1 else "All wells")
    )
    figure = theme.blank_chart(y="Against its own average (m)", hovermode="x unified")
    for name, line in rows.items():
        figure.add_scatter(x=rows.index, y=line, name=plotly_text(name), mode="lines+markers", marker_size=4)
    figure.update_yaxes(hoverformat="+.2f").update_xaxes(tickformat="d", dtick=-(-len(rows) // 8) or 1)
    return Panel("The typical well's level, year by year", figure, rows.reset_index())


def well_panel(run: Run, well: str, lead: int, period: Period = "recent") -> Panel:
    outlook = run.outlook(well=well) if ENSEMBLE in run.models() else None
    shown = Hydrograph(run.current_study(), run.status().loc[well], outlook)
    return Panel(shown.finding(lead), shown.figure(period, compact=True), shown.table().reset_index())


def class_numbers(table: pd.DataFrame, colouring: str) -> list[tuple[str, ...]]:
    return [(f"{count:,}", label, colour) for count, label, colour in status.class_counts(table, colouring)]
