"""What every page script ends with: `page.show(body)`."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import streamlit as st

from gwlcore.errors import InputError
from gwlcore.run.folder import Run
from gwlcore.run.jobs import background
from pages.parts.frame import current, reader, training, view
from pages.parts.frame.server import settle_streamlit
from pages.parts.widgets import words

logger = logging.getLogger(__name__)


def show(body: Callable[[Run], None]) -> None:
    """Draw `body(run)` as a fragment, so that its controls and map clicks rerun nothing else."""

    def with_run() -> None:
        if run := current.run():
            body(run)
        else:
            training.waiting_for_study()

    show_without_run(with_run)


def show_without_run(body: Callable[[], None]) -> None:
    if settle_streamlit():
        st.rerun()

    @st.fragment
    def part() -> None:
        view.remember()
        with guarded():
            body()

    part()
    # The page has already said what is wrong with a run that does not open.
    with suppress(InputError):
        if (run := current.run()) and run.has_newer_records():
            _prepare(run)


@current.keeping(4)
def _prepare(run: Run) -> None:
    """Once for each state of the run."""
    from gwlcore.run.jobs.preparing import (
        start_preparing,  # Only now, so that the first page does not wait for it.
    )

    start_preparing(run)


@contextmanager
def guarded() -> Iterator[None]:
    """An error in this block becomes one sentence, and the rest of the page is still drawn.

    Every part of a page that can rerun alone starts here, so this also applies the reader's display.
    """
    try:
        with reader.chosen().applied():
            yield
    except Exception as error:
        if isinstance(error, FileNotFoundError) and background.is_training(current.folder()):
            # The ensemble was replaced while it was being read.
            time.sleep(0.5)
            st.rerun()
        if isinstance(error, InputError):
            words.notice(words.of_error(error))
            return
        logger.exception("A page failed")
        st.html(
            '<p class="gwl-notice gwl-fault" role="alert">This part could not be drawn. Nothing is lost; '
            "the cause is in the window that started the dashboard.</p>"
        )
