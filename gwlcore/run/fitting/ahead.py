"""What a training stores about the future, so that the pages' first questions need no run of the members."""

from __future__ import annotations

from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.run.fitting.lows import USUAL_YEARS, lows_cache
from gwlcore.run.folder import Run
from gwlcore.run.storage.baseline import DRIER, START, opens_on_rain
from gwlcore.run.storage.cache import Cache
from gwlcore.run.storage.gaps import GAPS
from gwlcore.run.storage.whatif import WHATIF


def future_caches(run: Run) -> list[Cache]:
    """Those that the study has a use for. After an update, each is worked out when it is first asked for."""
    if not {RESPONSE, ENSEMBLE} <= set(run.models()):
        return []
    if run.study.pumping:
        return [WHATIF, GAPS, START, lows_cache(USUAL_YEARS)]
    return [GAPS, START, DRIER] if opens_on_rain(run.study) else []


def store_future(run: Run) -> None:
    for cache in future_caches(run):
        cache.folder(run)
