"""The run's `whatif` folder: what the what-if reads, worked out once for the newest readings."""

from __future__ import annotations

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from gwlcore.files.disk import landing, remove
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.models.registry import RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import CHECKSUMS, is_sound, seal
from gwlcore.run.storage.prepared import Prepared

LAYOUT = 5
"""Raise it when `Prepared` changes in form or in meaning, so that folders stored before are passed over."""


def store_whatif(run: Run) -> None:
    """Bring the folder up to date, if the run has a what-if."""
    if run.study.pumping is None or RESPONSE not in run.models():
        return
    folder = _folder(run)
    # A hidden one is still being written, by another process that has opened the run.
    for outdated in set(folder.parent.glob("[!.]*")) - {folder}:
        remove(outdated)
    if not is_sound(folder):
        drawdown = trained_drawdown(run)
        with landing(folder) as draft:
            draft.mkdir()
            drawdown.save(draft)
            Prepared.write(run.modelled_study(), drawdown, draft)
            seal(draft)


def has_stored_whatif(run: Run) -> bool:
    return RESPONSE in run.models() and _folder(run).is_dir()


def stored_whatif(run: Run) -> tuple[Drawdown, Prepared | None]:
    """A folder that is missing, damaged, or made from other readings or another fit is stored anew. The second is
    None if that cannot be done, as in a run that is read-only."""
    folder = _folder(run)
    if not is_sound(folder):
        with suppress(OSError):
            store_whatif(run)
        if not is_sound(folder):
            return trained_drawdown(run), None
    return Drawdown.load(folder), Prepared.load(folder)


def trained_drawdown(run: Run) -> Drawdown:
    response = run.load_model(RESPONSE)
    assert isinstance(response, Response)
    return response.drawdown_


def _folder(run: Run) -> Path:
    """Named after what it is made from. So it is never stale, and never has to replace one that a dashboard
    has mapped, which Windows refuses."""
    fit = (run.results(RESPONSE).folder / CHECKSUMS).read_bytes()
    digest = sha256(fit + run.records_version().encode()).hexdigest()
    return run.folder / "whatif" / f"{LAYOUT}-{digest[:16]}"
