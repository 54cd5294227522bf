"""Training as the pages show it: progress, waiting, and the offer to train a missing model."""

from collections.abc import Iterable

import streamlit as st

from gwlcore.models.registry import ENSEMBLE, missing, model_title, trained_as
from gwlcore.run.folder import Run
from gwlcore.run.jobs import background
from gwlcore.run.jobs.progress import Progress, in_words, read_progress
from pages.parts.frame import current
from pages.parts.frame.access import view_only
from pages.parts.widgets import words

POLL_SECONDS = 1.5


def watch() -> None:
    """While the run trains, show its progress and redraw the page as each model lands."""
    folder = current.folder()
    if not background.is_training(folder):
        return
    drawn = _landed()

    @st.fragment(run_every=POLL_SECONDS)
    def poll() -> None:
        progress = read_progress(folder)
        if not progress or not progress.running or _landed() != drawn:
            st.rerun()
        st.progress(progress.share, words.plain(describe(progress)))

    poll()


def describe(progress: Progress) -> str:
    if not progress.model:
        return "Reading the study"
    count = len({*progress.done, progress.model, *progress.pending})
    text = f"Training {count - len(progress.pending)} of {count}: {model_title(progress.model)}"
    return f"{text}, {in_words(left)} left" if (left := progress.seconds_left) else text


def estimate(run: Run, names: Iterable[str]) -> str:
    """A sentence on how long these models would take, or none if they are all cheap."""
    from gwlcore.run.fitting.cost import expected_cost  # It loads scipy.signal, which most pages never need.

    seconds = sum(cost.seconds for name in names if (cost := expected_cost(run, name)))
    return f"It should take {in_words(seconds)} on this computer." if seconds else ""


def waiting_for_study() -> None:
    progress = read_progress(current.folder())
    if progress and progress.running:
        words.headline(
            "Reading the study", "The map comes first, and the pages fill in as each model finishes."
        )
        st.skeleton(height=420)
    else:
        words.headline("There is no run to show")
        words.notice((progress and progress.error) or "Open a run or a study on the Data page.")


def has_model(run: Run, model: str = ENSEMBLE, key: str = "") -> bool:
    """True if the run has this model. If not, say why in its place, and offer to train it.

    `key` tells two offers of one model on the same page apart.
    """
    if model in run.models():
        return True
    name, progress = trained_as(model), read_progress(run.folder)
    title, busy = f"“{model_title(name)}”", bool(progress and progress.running)
    if reason := missing(name, run.study) or (progress and progress.skipped.get(name)):
        words.notice(reason)
    elif progress and busy and (name in (ENSEMBLE, progress.model, *progress.pending) or not progress.model):
        words.notice(f"{title} is on its way. This fills in when its training ends.")
    else:
        why = (progress.failed.get(name) or progress.error) if progress else ""
        takes = "" if view_only() else estimate(run, [name])
        words.notice(" ".join(filter(None, [f"{title} has not been trained for this run.", why, takes])))
        if not view_only():
            _offer(run, name, busy, key)
    return False


def _offer(run: Run, name: str, busy: bool, key: str) -> None:
    hint = "Wait for the current training to end." if busy else None
    if st.button("Train it", key=f"train {name} {key}", type="primary", disabled=busy, help=hint):
        background.start_training(run.folder, run.folder, models=None if name == ENSEMBLE else name)
        st.rerun()


def _landed() -> object:
    run = current.run()
    return run and run.version()
