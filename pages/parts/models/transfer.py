"""Selective transfer's panels."""

import pandas as pd
import streamlit as st

from gwlcore.figures import transfer as figures
from gwlcore.figures.per_well import inputs_chart
from gwlcore.models.transfer import FACTS
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from gwlcore.views.papers import transfer as findings
from gwlcore.views.text import counted
from pages.parts.frame import current, view
from pages.parts.models.tables import FINE_RMSE, stored
from pages.parts.widgets import panels, words

HARM = "Harm is a larger RMSE than without transfer. A rescue undoes some or all of the harm of always transferring."


def for_network(run: Run) -> None:
    wells = stored(run, FACTS.name, "transfer_wells")
    left, right = st.columns(2, gap="medium")
    with left:
        _short_records(run, None)
    if wells.empty:
        return
    about = _about(run, wells)
    with right:
        title, context = findings.harm_finding(wells), f"{about.ahead} ahead."
        panels.table(
            findings.policy_table(wells),
            title,
            "transfer-policies",
            context,
            column_config=FINE_RMSE,
            about=about,
            help=HARM,
        )
    policies = list(findings.POLICIES)[1:]
    policy = view.choice(
        st.segmented_control, "Policy", policies, "policy", "gate", format_func=findings.POLICIES.get
    )
    _outcomes(run, wells, policy)
    _gate(run, wells, policy)
    if drawer := panels.drawer("Every well and every seed", "transfer details"):
        with drawer:
            shown, title = findings.readable(wells[wells["policy"] == policy]), "Well by well"
            panels.table(shown, title, "transfer-wells", export=wells, column_config=FINE_RMSE, about=about)
            seeds = stored(run, FACTS.name, "transfer_seeds")
            context = "The scaled RMSE pools the wells, each in units of its usual three-month change."
            panels.table(
                findings.readable(seeds),
                "Each seed alone",
                "transfer-seeds",
                context,
                seeds,
                column_config=FINE_RMSE,
                about=about,
            )


def for_well(run: Run, well: str) -> None:
    rows, about = stored(run, FACTS.name, "transfer_wells", well), About(well=well, model=FACTS.name)
    if rows.empty:
        words.note(
            "Without readings of its own to train on and to be tested on, this well has no policies to compare."
        )
    else:
        _policies(run, rows, stored(run, FACTS.name, "gate_weights", well))
    left, right = st.columns(2, gap="medium")
    with left:
        sources = stored(run, FACTS.name, "transfer_sources", well).sort_values("similarity", ascending=False)
        names = {"source_id": "Source well", "similarity": "Similarity"}
        context = (
            "Their levels respond most alike to the season, the weather and their own past; 1 is the same."
        )
        title = f"It learned first from {counted(len(sources), 'other well')}"
        panels.table(
            sources[list(names)].rename(columns=names),
            title,
            "transfer-sources",
            context,
            sources,
            height=320,
            about=about,
        )
    with right:
        _short_records(run, well)


def _policies(run: Run, rows: pd.DataFrame, weights: pd.DataFrame) -> None:
    gate, about = rows.set_index("policy").loc["gate"], _about(run, rows)
    left, right = st.columns(2, gap="medium")
    with left:
        gain = 1 - gate["rmse_m"] / gate["never_rmse_m"]
        title = f"Here the gate {findings.change_words(gain)} against no transfer"
        shown = findings.readable(rows[["policy", "rmse_m", "outcome", "seeds_harmed"]])
        context = f"{about.ahead} ahead, with {counted(gate['seeds'], 'seed')}."
        panels.table(
            shown, title, "transfer-policies", context, rows, column_config=FINE_RMSE, about=about, help=HARM
        )
    with right:
        title = f"The gate gives transfer {gate['weight']:.0%} of the weight on average"
        context = "The rest goes to the network that saw only this well."
        panels.chart(
            figures.well_weights_chart(weights), title, "gate-weights", weights, context, about=about
        )


def _short_records(run: Run, well: str | None) -> None:
    if len(short := stored(run, FACTS.name, "short_records", well)):
        about = _about(run, short)
        who = "This well" if well else f"Medians of {counted(short['well_id'].nunique(), 'well')}"
        context = f"{who}, trained again with the earlier readings hidden. Tested {about.ahead} ahead."
        panels.chart(
            figures.short_chart(short),
            findings.short_finding(short),
            "short-records",
            short,
            context,
            about=about,
        )


def _outcomes(run: Run, wells: pd.DataFrame, policy: str) -> None:
    about = _about(run, wells)
    chosen = wells[wells["policy"] == policy].set_index("well_id")
    left, right = st.columns(2, gap="medium")
    with left:
        helped = (chosen["rmse_m"] < chosen["never_rmse_m"]).sum()
        title = f"“{findings.POLICIES[policy]}” helps {counted(helped, 'well')} and harms {chosen['harmed'].sum():,}"
        panels.well_map(figures.outcome_map(run.study, chosen), title, "transfer-map", "", 400, about=about)
    with right:
        figure = figures.errors_chart(chosen, current.well(run)).update_layout(height=400)
        context = "Below the line, the policy helps. Colours as on the map."
        panels.chart(
            figure,
            "How it changes each well's error",
            "transfer-errors",
            chosen.reset_index(),
            context,
            about=about,
        )


def _gate(run: Run, wells: pd.DataFrame, policy: str) -> None:
    about = _about(run, wells)
    weights, sensitivity = (stored(run, FACTS.name, name) for name in ("gate_weights", "gate_sensitivity"))
    left, middle, right = st.columns(3, gap="medium")
    with left:
        counts = findings.recurrence(wells, policy)
        title = f"{counted(counts[findings.POLICIES[policy]].iloc[-1], 'well')} harmed in every seed"
        context = "Harm that does not recur is chance."
        panels.chart(
            figures.recurrence_chart(counts),
            title,
            "transfer-recurrence",
            counts.reset_index(),
            context,
            about=about,
        )
    with middle:
        title = f"The gate gives transfer {weights['weight'].mean():.0%} on average"
        panels.chart(
            figures.weights_chart(weights["weight"]),
            title,
            "gate-weights",
            weights,
            "Over all test forecasts.",
            about=about,
        )
    with right:
        means = sensitivity.groupby("input")[["weight_change"]].mean()
        figure = inputs_chart(means, "Mean change of the weight", {"weight_change": FACTS.colour}, ".1%")
        title = f"It reacts most to “{means['weight_change'].idxmax()}”"
        panels.chart(
            figure, title, "gate-sensitivity", sensitivity, "When that input is shuffled.", about=about
        )


def _about(run: Run, table: pd.DataFrame) -> About:
    wells = table["well_id"].unique()
    well = wells[0] if len(wells) == 1 else None
    return About.backtest(
        run.study, model=FACTS.name, well=well, wells=len(wells), lead=int(table["lead"].iloc[0])
    )
