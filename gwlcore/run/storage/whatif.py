"""What the what-if of pumping reads, cached for the newest readings."""

from __future__ import annotations

from pathlib import Path

from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.models.registry import RESPONSE
from gwlcore.run.folder import Run
from gwlcore.run.storage.cache import Cache
from gwlcore.run.storage.diagnostics import trained_response
from gwlcore.run.storage.prepared import Prepared


def _write(run: Run, folder: Path) -> None:
    drawdown = trained_drawdown(run)
    drawdown.save(folder)
    Prepared.write(run.modelled_study(), drawdown, folder)


WHATIF = Cache("whatif", _write, (RESPONSE,))


def has_stored_whatif(run: Run) -> bool:
    return RESPONSE in run.models() and WHATIF.is_stored(run)


def stored_whatif(run: Run) -> tuple[Drawdown, Prepared]:
    folder = WHATIF.folder(run)
    return Drawdown.load(folder), Prepared.load(folder)


def trained_drawdown(run: Run) -> Drawdown:
    return trained_response(run).drawdown_
