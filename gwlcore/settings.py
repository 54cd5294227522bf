"""The options of a training run, from the command line, `study.toml` or Python."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from typing import Any, Literal, get_args

from gwlcore.errors import InputError

Step = Literal["day", "week", "month", "quarter"]
Effort = Literal["quick", "standard", "paper"]
DEVICES = ("auto", "cpu", "cuda")
MAX_HORIZON = 366
DESCRIPTIONS = ("title", "simulated", "credit")
"""Keys of `study.toml` that describe the study and are not options."""
CONFIRMED = "confirmed"
"""The key of `study.toml` that names the columns which are right, though they are hard to believe."""
PER_CALL = ("models", "device", "source", "cluster")
"""Options that may differ each time that a run is trained further."""


@dataclass(frozen=True)
class Settings:
    """What all results in one run share."""

    effort: Effort = "standard"
    step: Step | None = None
    horizon: int = 12
    test_from: str | None = None
    test_to: str | None = None
    seed: int = 0
    refit_years: int | None = None
    """Rolling-origin evaluation: fit again after each this many years of the test period."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Settings:
        return cls(**{field.name: options[field.name] for field in fields(cls) if field.name in options})


def checked_options(options: Mapping[str, Any], origin: str = "") -> dict[str, Any]:
    """Options under their Python names, without the unset ones. Unknown keys and bad values are refused.

    `origin` is the file that they come from, if any.
    """
    known = [field.name for field in fields(Settings)] + [*PER_CALL, *DESCRIPTIONS, CONFIRMED]
    checked = {}
    for key, value in options.items():
        name = key.lower().replace("-", "_")
        if name not in known:
            raise InputError(
                f"{origin and origin + ': '}{key!r} is not an option. Use one of {', '.join(known)}."
            )
        if value is None or (name, value) == ("title", ""):
            continue
        try:
            checked[name] = _checked(name, value)
        except ValueError as error:
            named = f"{origin}: {key}" if origin else f"--{name.replace('_', '-')}"
            raise InputError(f"{named} is {value!r}, but {error}.") from None
    return checked


def _checked(name: str, value: Any) -> Any:
    choices = {"effort": get_args(Effort), "step": get_args(Step), "device": DEVICES}
    ranges = {"horizon": (1, MAX_HORIZON), "seed": (0, 2**31 - 1000), "refit_years": (1, 100)}
    if name in choices:
        if str(value).lower() not in choices[name]:
            raise ValueError(f"it must be one of {', '.join(choices[name])}")
        return value.lower()
    if name in ranges:
        low, high = ranges[name]
        if type(value) is not int or not low <= value <= high:
            raise ValueError(f"it must be a whole number from {low} to {high}")
        return value
    if name in ("test_from", "test_to"):
        try:
            return date.fromisoformat(str(value)[:10]).isoformat()
        except ValueError:
            raise ValueError("it must be a date such as 2013-01-31") from None
    if name == "simulated":
        if not isinstance(value, bool):
            raise ValueError("it must be true or false")
        return value
    if name in ("models", CONFIRMED):
        names = value if isinstance(value, list | tuple) else str(value).split(",")
        return [str(one).strip().lower() for one in names if str(one).strip()]
    return str(value)
