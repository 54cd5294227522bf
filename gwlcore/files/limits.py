"""How much input is accepted. Each limit is over ten times a national network of 5,288 weekly wells."""

from __future__ import annotations

from gwlcore.errors import InputError

GB = 10**9
UPLOAD_BYTES = 2 * GB
FILE_BYTES = 5 * GB
WORKBOOK_BYTES = 1 * GB
UNPACKED_BYTES = 10 * GB
FILES = 200_000
ROWS = 100_000_000
WELLS = 100_000
PUMPS = 1_000_000
DRIVERS = 50
"""A land model has about 40 variables. The cost of fitting grows faster than their number."""


def check_limit(source: str, amount: int, limit: int, what: str) -> None:
    """Refuse `amount` of `what` (bytes, rows, wells) past `limit`."""
    if amount > limit:
        raise InputError(
            f"{source} has {amount:,} {what}; the limit is {limit:,}. "
            + (
                "Keep those that matter."
                if what == "drivers"
                else "Split it by region or period, or average it to a longer time step."
            )
        )
