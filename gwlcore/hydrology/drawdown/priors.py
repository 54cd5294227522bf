"""Each well's unknowns, and what is believed of them before its readings are seen. Most are logarithms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gwlcore.hydrology.drawdown.kernel import PARAMETERS


class Prior(NamedTuple):
    centre: float
    between: float
    """Spread between basins."""
    within: float
    """Spread within one."""


def _typical(**spreads: tuple[float, float]) -> dict[str, Prior]:
    return {name: Prior(PARAMETERS[name], *spread) for name, spread in spreads.items()}


CONFINED = _typical(
    gain=(3.0, 0.4),
    response_time=(2.0, 0.3),
    leakage_factor=(1.2, 0.2),
    aquitard_storage=(1.5, 0.2),
    aquitard_time=(1.0, 0.2),
    distance_exponent=(0.05, 0.1),
    offset=(1.5, 0.3),
    delay=(2.0, 0.3),
    timing=(0.3, 0.03),
    across_gain=(2.0, 0.3),
    across_offset=(1.0, 0.3),
    across_delay=(2.0, 0.3),
)
COMPACTING = {name: prior for name, prior in CONFINED.items() if name != "aquitard_time"} | {
    # Slow elastic storage and a power of distance can mimic compaction, so they get less room beside it.
    "aquitard_storage": Prior(-1.0, 1.0, 0.2),
    "distance_exponent": Prior(0.0, 0.02, 0.1),
    "inelastic_ratio": Prior(np.log(3), 1.5, 0.3),
    "clay_delay": Prior(np.log(50), 1.5, 0.3),
    # These two are in units of the spread of the levels.
    "first_lift": Prior(0.3, 0.7, 0.1),
    "margin": Prior(0.0, 0.3, 0.05),
}
UNCONFINED = {
    # One over the specific yield, which varies little. The response time varies with the ditches and streams.
    "gain": Prior(0.0, 3.0, 0.2),
    "response_time": Prior(np.log(1000), 1.2, 0.6),
    "diffusivity": Prior(np.log(6000), 1.2, 0.4),  # m² a day: transmissivity over specific yield
    **_typical(offset=(1.5, 0.3), timing=(0.3, 0.03)),
}
EARLIER = {
    "latest_unrecorded": Prior(0.0, 0.3, 0.1),
    "middle_unrecorded": Prior(0.0, 0.1, 0.03),
    "oldest_unrecorded": Prior(0.0, 0.2, 0.03),
}
"""Each unrecorded period's pumping over that of the period after it."""
