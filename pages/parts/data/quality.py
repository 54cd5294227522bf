"""The Data page's second stage: the state of a study's records, and its training."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from gwlcore.diagnostics.suspects import find_suspects
from gwlcore.errors import InputError
from gwlcore.figures import records
from gwlcore.models.registry import ENSEMBLE, RESPONSE, known_models, missing
from gwlcore.run.folder import Run, is_run
from gwlcore.run.jobs import background
from gwlcore.run.jobs.progress import read_progress, was_stopped
from gwlcore.run.storage.review import Review, stored_review
from gwlcore.study.cleaning.listing import cleaning_table
from gwlcore.study.load import load_study
from gwlcore.study.study import Study
from gwlcore.views.text import counted
from pages.parts.data import changes, runs
from pages.parts.data.understood import in_page_words
from pages.parts.frame import current, page, training, view
from pages.parts.widgets import panels, words

SCOPES = {RESPONSE: "Quick", "all": "Every model"}
LISTED = 5000
"""Rows sent to the browser, and wells drawn. A download has them all."""
COLUMNS = {
    "well_id": "Well",
    "suspects": "Suspects",
    "jumps": "Jumps",
    "set_aside": "Set aside",
    "longest_gap_days": "Longest gap (days)",
    "readings": "Readings",
    "first": "First",
    "last": "Last",
    "no_forecast": "Why it gets no forecast",
}


def show() -> None:
    """The study that was just saved or picked; otherwise the open run's."""
    source = Path(view.get("study") or current.folder())
    if not view.get("study") and not is_run(source):
        words.headline("Reading the study" if background.is_training(source) else "There is no study yet")
        _training(source, source)
        return
    top = st.container()
    if not is_run(source):
        # Before the study is read, since a step, a removal or an undo may be what mends it.
        with page.guarded():
            changes.show(source)
    try:
        with st.spinner("Checking the study"):
            study, run, review = _examined(source)
    except InputError as error:
        with top:
            words.headline("This study cannot be read yet", str(source))
        words.notice(in_page_words(error.message))
        return
    quality, sentences = review.quality, review.sentences
    with top:
        words.headline(
            f"{len(study.modelled):,} of {counted(len(study.wells), 'well')} can be forecast",
            f"{study.title}{' (simulated)' * study.simulated} · one step is a {study.timeline.step} · {source}",
        )
    with page.guarded():
        _training(source, run)
    counts = [
        (quality["readings"].sum(), study.timeline.step, "with a reading"),
        ((quality["longest_gap_days"] > 365).sum(), "well", "with a gap of over a year"),
        ((quality["jumps"] > 0).sum(), "well", "with a jump"),
        ((quality["suspects"] > 0).sum(), "well", "with suspect readings"),
        (len(study.dropped), "value", "set aside"),
    ]
    words.numbers([tuple(f"{counted(count, noun)} {what}".split(" ", 1)) for count, noun, what in counts])
    _wells(study, quality)
    for column, headings in zip(
        st.columns(2, gap="medium"), (list(sentences)[:3], list(sentences)[3:]), strict=True
    ):
        with column:
            for heading in headings:
                with st.container(gap="xxsmall"):
                    words.heading(heading)
                    for sentence in sentences[heading][:40]:
                        words.note(in_page_words(sentence))
    if drawer := panels.drawer("Every value that was set aside or filled", "cleaning"):
        with drawer:
            listed = cleaning_table(study)
            panels.table(listed.head(LISTED), counted(len(listed), "row"), "cleaning", export=listed)


def _examined(source: Path) -> tuple[Study, Path, Review]:
    if is_run(source):
        return _of_run(Run(source))
    return _of_folder(
        source, str([(path.name, path.stat().st_mtime_ns) for path in sorted(source.glob("*.*"))])
    )


@current.keeping(2)
def _of_run(run: Run) -> tuple[Study, Path, Review]:
    return run.current_study(), run.folder, stored_review(run)


@st.cache_resource(max_entries=2, show_spinner=False)
def _of_folder(source: Path, stamp: str) -> tuple[Study, Path, Review]:
    study = load_study(source)
    return study, background.run_folder_for(source), Review.of(study)


def _wells(study: Study, quality: pd.DataFrame) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        every = -(-len(study.wells) // LISTED)
        context = "The stronger the blue, the more steps have a reading" + f"; one well in {every}" * (
            every > 1
        )
        panels.chart(
            records.coverage(study.of_wells(slice(None, None, every)), 280),
            "Coverage over time",
            "coverage",
            quality.reset_index,
            context,
        )
    rows = quality.head(LISTED).reset_index()[list(COLUMNS)]
    if len(study.modelled) == len(study.wells):
        rows = rows.drop(columns="no_forecast")
    picked = panels.table(
        rows,
        "Wells, the most doubtful first",
        "quality",
        "A suspect is a step, a drift, a spike or a flat stretch. Pick a row to see its record.",
        export=quality.reset_index,
        column_config={name: label for name, label in COLUMNS.items() if name not in ("first", "last")}
        | {
            name: st.column_config.DateColumn(COLUMNS[name], format="YYYY-MM-DD")
            for name in ("first", "last")
        },
        height=min(250, 36 * len(rows) + 38),
        on_select="rerun",
        selection_mode="single-row",
    )
    well = rows["well_id"].iloc[min([*picked.selection.rows, 0][0], len(rows) - 1)]
    with right:
        panels.chart(
            records.record(study, well, _suspects(study, quality, well), 280),
            f"Record of {well}",
            "record",
            context="Picked in the table below",
        )


def _suspects(study: Study, quality: pd.DataFrame, well: str) -> pd.DataFrame:
    return find_suspects(
        study, np.flatnonzero((study.wells.index == well) & (quality.loc[well, "suspects"] > 0))
    )


def _training(source: Path, run: Path) -> None:
    """Train, or the progress with Cancel, or the way on to the forecasts."""
    progress = read_progress(run)
    ready = _ready(run)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if ready and st.button("See the forecasts", type="primary"):
            runs.open_run(run)
        if progress and progress.running:
            _progress(run, ready)
            return
        if not source.is_dir() or not (view.get("study") or is_run(source)):
            words.note((progress and progress.error) or "Add data first.")
            return
        stopped = was_stopped(run) and "Training was stopped before its end. It resumes where it was."
        fault = progress and (progress.error or " ".join(progress.failed.values()))
        hint = (
            _offer_the_rest(source, Run(run)) if ready and not stopped else _offer_a_start(source, run, ready)
        )
        words.note(in_page_words(fault or stopped or hint))


def _offer_a_start(source: Path, run: Path, ready: bool) -> str:
    progress = read_progress(run)
    if progress and progress.asked and was_stopped(run):
        if st.button("Resume", type="secondary" if ready else "primary"):
            _start(source, run, ",".join(progress.asked))
        return ""
    scope = st.segmented_control(
        "Models",
        list(SCOPES),
        default=RESPONSE,
        required=True,
        format_func=SCOPES.__getitem__,
        label_visibility="collapsed",
    )
    if st.button("Train", type="secondary" if ready else "primary"):
        _start(source, run, scope)
    return (
        "Quick fits the baselines and the aquifer response. Every model adds the networks, which take longer."
    )


def _offer_the_rest(source: Path, run: Run) -> str:
    if not (lacking := _lacking(run)):
        return "Every model that this study supports is trained."
    if st.button("Train every model"):
        _start(source, run.folder, "all")
    return lacking


@current.cached
def _lacking(run: Run) -> str:
    """What training every model would add, or nothing."""
    names = [name for name in known_models() if name not in run.models() and not missing(name, run.study)]
    return f"That adds {counted(len(names), 'model')}. {training.estimate(run, names)}" if names else ""


def _start(source: Path, run: Path, scope: str) -> None:
    background.start_training(source, run, models=scope)
    current.switch_run(run)
    st.rerun()


def _ready(run: Path) -> bool:
    return is_run(run) and ENSEMBLE in Run(run).models()


def _progress(run: Path, ready: bool) -> None:
    @st.fragment(run_every=training.POLL_SECONDS)
    def poll() -> None:
        progress = read_progress(run)
        if not progress or not progress.running or _ready(run) != ready:
            st.rerun()
        st.progress(progress.share, words.plain(training.describe(progress) + ". You may close this tab."))

    poll()
    if st.button("Cancel"):
        background.cancel_training(run)
        st.rerun()
