"""What the slider of a what-if can move, and where it starts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gwlcore.forcing.record import RAIN
from gwlcore.run.storage.baseline import FIRST_RAIN_PCT
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.study import Study

SITE = "site"
"""The rate of the scenario's last new site. The other levers are fields of `Scenario`, in per cent."""
LEVERS = {
    "diversion": "Share of the diversion delivered",
    "pumping": "Pumping, as a share of the recorded",
    "rain": "Rain ahead, as a share of the usual",
}
FIRST_SHARE = {"diversion": 0, "pumping": 50, "rain": FIRST_RAIN_PCT}
MOST_SHARE = 200
SITE_RATES = np.r_[np.outer(10 ** np.arange(1, 6), [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel(), 1e6].round()
"""m³ a day, from a farm's well to a city's well field."""
FIRST_SITE_SHARE = 0.02
"""Of the study's pumping: a new site starts large enough to be seen."""


def levers(study: Study) -> list[str]:
    """What the slider can move in this study, the usual one first."""
    diverted = study.supply is not None and (study.supply["diverted_m3"] > 0).any()
    possible = {
        "diversion": study.pumping and diverted,
        "pumping": study.pumping,
        "rain": RAIN in study.drivers,
    }
    return [lever for lever, there in possible.items() if there] or ["pumping"]


def moved(scenario: Scenario, lever: str, amount: float) -> Scenario:
    """`amount` is a per cent or, for a site, its m³ a day, whether it pumps or recharges."""
    if lever == "rain":
        return replace(scenario, rain=amount, years=max(scenario.years, 1))
    if lever != SITE:
        return (
            replace(scenario, diversion=amount) if lever == "diversion" else replace(scenario, pumping=amount)
        )
    changes, at = list(scenario.changes), last_site(scenario)
    assert at is not None
    changes[at] = replace(changes[at], rate_m3_day=float(np.copysign(amount, changes[at].rate_m3_day or 0)))
    return replace(scenario, changes=tuple(changes))


def at_first(scenario: Scenario, lever: str | None) -> Scenario:
    """With the slider where it starts. A site's starts where it was left."""
    return moved(scenario, lever, FIRST_SHARE[lever]) if lever in FIRST_SHARE else scenario


def last_site(scenario: Scenario) -> int | None:
    """Its place among the scenario's changes."""
    return max((at for at, change in enumerate(scenario.changes) if change.is_site), default=None)


def nearest_rate(rate: float) -> int:
    """The place in `SITE_RATES`."""
    return int(np.abs(np.log(SITE_RATES / max(abs(rate), 1))).argmin())
