"""The Data page's stage for the open run: drop the month's files, and get the new outlook."""

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.files.disk import unused_folder
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.issues.incoming import of_plan, stand_in
from gwlcore.run.issues.renewal import reasons_to_train
from gwlcore.run.jobs import background
from gwlcore.run.storage.issues import DOUBTED, Issue
from gwlcore.views.display import display
from gwlcore.views.text import column_label, counted, date_label
from pages.parts.data import staging, upload
from pages.parts.data.understood import in_page_words
from pages.parts.frame import current, page, view
from pages.parts.widgets import panels, words

REPLACE_HELP = (
    "Delete what the run has in the time that these files cover, and they lack: a misdated reading, say. "
    "Without it, nothing is deleted. Either way, the issue can be withdrawn."
)


def is_offered() -> bool:
    with suppress(InputError):  # A damaged run must not bar the way to the others.
        return (
            (run := current.run()) is not None and ENSEMBLE in current.models(run) and bool(run.study.title)
        )
    return False


def show() -> None:
    run = current.run()
    assert run is not None
    study, issues = run.current_study(), _issues(run)
    as_of = date_label(current.status(run)["as_of"].iloc[0], study.timeline.step)
    words.headline(
        f"The outlook for {study.title}{' (simulated)' * study.simulated} starts from the readings of {as_of}",
        "Drop newer or corrected readings, weather, a forecast or pumping. The models, story and scenarios stay.",
    )
    with page.guarded():
        _drop(run)
    left, right = st.columns([3, 2], gap="medium")
    with left, page.guarded():
        if issues:
            _latest(issues[-1])
    with right, page.guarded():
        _hand_out(run)
        _renew(run)
    if len(issues) > 1:
        with page.guarded():
            _history(run, issues)


def _drop(run: Run) -> None:
    top = st.container()
    if (plan := upload.gather(Path(_stand_in(run).name))) is None:
        return
    with top, st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Issue the new outlook", type="primary", disabled=bool(plan.problems))
        replace = st.checkbox("Replace what these files cover", help=REPLACE_HELP)
    if pressed:
        from gwlcore.run.updating import update  # It loads the models.

        with top, page.guarded():
            with st.spinner("Issuing the outlook"):
                update(run, of_plan(run, plan), replace=replace)
            staging.clear()
            st.rerun()


def _latest(issue: Issue) -> None:
    made = date_label(pd.Timestamp(issue.made)) if issue.made else "an unknown day"
    words.heading(f"Issue {issue.number}: {issue.reason} on {made}")
    for sentence in issue.remarks.get(DOUBTED, ()):
        words.notice(in_page_words(sentence))
    for heading, sentences in issue.remarks.items():
        if heading != DOUBTED:
            words.note(in_page_words(f"{heading}: {' '.join(sentences)}"))


def _hand_out(run: Run) -> None:
    from gwlcore.views.bulletin import grouping, groupings

    study, by = run.current_study(), None
    words.heading(
        "Hand it out",
        "The bulletin has the status, the outlook and how the last one did. A browser prints it.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if columns := groupings(study):
            usual, naming = (
                grouping(study, None),
                lambda name: column_label(name).capitalize() if name else "Nothing",
            )
            by = view.choice(
                st.selectbox,
                "Group the wells by",
                columns if usual else ["", *columns],
                "by",
                usual,
                format_func=naming,
                width=190,
            )
        name = f"bulletin-{current.status(run)['as_of'].iloc[0]:%Y-%m}.html"
        content = display().applied()(partial(_bulletin, run, by or None))
        st.download_button(
            "Bulletin", content, name, "text/html", on_click="ignore", icon=":material/download:"
        )
    st.page_link(
        "pages/network.py",
        label="See the outlook on the map",
        icon=":material/map:",
        query_params={"run": str(run.folder)},
    )


def _bulletin(run: Run, by: str | None) -> str:
    from gwlcore.report.bulletin import bulletin_html

    return bulletin_html(run, by)


def _renew(run: Run) -> None:
    if not run.has_newer_records():
        return
    reasons = _reasons(run)
    words.heading(
        "Training again would pay" if reasons else "Training again can wait",
        "A new run learns from all the records, and keeps the story, scenarios, thresholds and issues.",
    )
    for reason in reasons:
        words.note(reason)
    if st.button(
        "Train a new run", type="secondary" if reasons else "tertiary", icon=":material/model_training:"
    ):
        name = f"{run.folder.name[:40]}-{run.issues()[-1].issued}"
        renewed = unused_folder(background.data_directory() / "runs", name)
        background.start_training(run.folder, renewed, models=",".join(run.results().about["members"]))
        current.switch_run(renewed)
        view.put("study", None)
        view.put("stage", "check")
        st.rerun()


def _history(run: Run, issues: list[Issue]) -> None:
    rows = pd.DataFrame(
        {
            "Issue": issue.number,
            "Readings to": pd.Timestamp(issue.issued),
            "Made": pd.Timestamp(issue.made[:10] or None),
            "Why": issue.reason.capitalize() + " (withdrawn)" * issue.withdrawn,
            "What it did": issue.summary(),
        }
        for issue in issues[::-1]
    )
    picked = panels.table(
        rows,
        f"This run has issued {counted(len(issues), 'outlook')}",
        f"issues-{len(issues)}",
        "Withdrawing one takes back what it changed in the records. Pick a row to withdraw an earlier one.",
        column_config={"What it did": st.column_config.Column(width="large")},
        height=min(250, 36 * len(rows) + 38),
        on_select="rerun",
        selection_mode="single-row",
    )
    issue = issues[::-1][[*picked.selection.rows, 0][0]]
    if st.button(f"Withdraw issue {issue.number}", disabled=issue.withdrawn, icon=":material/undo:"):
        from gwlcore.run.updating import withdraw

        with st.spinner("Issuing the outlook without it"):
            withdraw(run, issue.number)
        st.rerun()


@current.keeping(2)
def _stand_in(run: Run) -> tempfile.TemporaryDirectory[str]:
    """The folder goes once the run has moved on."""
    folder = tempfile.TemporaryDirectory(prefix="gwl-")
    stand_in(run, Path(folder.name))
    return folder


_issues, _reasons = current.keeping(2)(Run.issues), current.keeping(2)(reasons_to_train)
