"""After an update of a large run: working out, in a process of its own, what its pages would otherwise wait for.

An update leaves this out, since it would take several times as long as the outlook.
"""

from __future__ import annotations

import os
import sys

from gwlcore.diagnostics.suspects import MOST_CHECKED
from gwlcore.models.registry import RESPONSE
from gwlcore.run.fitting.ahead import store_future
from gwlcore.run.folder import Run
from gwlcore.run.issues.explaining import outlook_shap
from gwlcore.run.jobs.background import start_python
from gwlcore.run.jobs.progress import is_training
from gwlcore.run.storage.diagnostics import REGION, diagnostics_table, is_all_stored, store_diagnostics
from gwlcore.run.storage.review import stored_review


def start_preparing(run: Run) -> None:
    """Return at once. A page that comes too early works out its own part, as it does for a small run."""
    large = len(run.study.wells) > MOST_CHECKED
    stale = large and run.has_newer_records() and not is_all_stored(run)
    if stale and os.access(run.stored, os.W_OK) and not is_training(run.folder):
        start_python([__name__, str(run.folder.resolve())])


def prepare(run: Run) -> None:
    diagnostics_table(run, REGION)
    if RESPONSE in run.models():
        outlook_shap(run, RESPONSE, lead=1)
    store_diagnostics(run)
    stored_review(run)
    store_future(run)


if __name__ == "__main__":
    prepare(Run(sys.argv[1]))
