"""The one future: how exactly a scenario with no edits is the outlook, and the weather what-if against a truth.

python -m benchmarks.future RUN [--truth ../shared/basins/plain/true_effect_weather_1998_less_2009.csv]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.run.folder import Run
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.scenario import MOST_YEARS, Scenario
from gwlcore.scenario.whatif import WhatIf

KEYS = ["well_id", "date"]
DRY, WET = 1998, 2009


def no_edits(run: Run, whatif: WhatIf) -> None:
    both = run.outlook().merge(whatif.table(Scenario(years=2)), on=KEYS)
    apart = (both["scenario_m"] - both["level_m"]).abs().max()
    print(f"Largest difference from the outlook's {len(both):,} rows: {apart:.1e} m")
    level = whatif.baseline(MOST_YEARS, whatif.study.modelled)[:, whatif.unedited.origin + 1 :]
    changes, horizon = np.abs(np.diff(level)), run.settings.horizon
    print(
        f"Mean change in a step: {changes[:, horizon - 2].mean():.3f} m into the last lead, "
        f"{changes[:, horizon - 1].mean():.3f} m out of it, {changes[:, horizon:].mean():.3f} m after that "
        f"(at most {changes[:, horizon:].mean(axis=0).max():.3f} m)"
    )


def dry_less_wet(whatif: WhatIf, truth: pd.Series) -> pd.DataFrame:
    """By aquifer: mean |estimated - true| / mean |true|, and how often the band holds a true effect over 0.1 m."""
    dry, wet = (
        whatif.table(Scenario(weather=year, years=2)).set_index(KEYS).loc[truth.index] for year in (DRY, WET)
    )
    missed = (dry["effect_m"] - wet["effect_m"]).fillna(0).sub(truth).abs()
    half = np.hypot(*(one["effect_high_m"] - one["effect_low_m"] for one in (dry, wet))) / 2
    rows = pd.DataFrame(
        {
            "missed": missed,
            "true": truth.abs(),
            "band_holds": (missed <= half).astype(float).where(truth.abs() > 0.1),
        }
    )
    means = rows.groupby(
        whatif.study.wells["aquifer"][truth.index.get_level_values("well_id")].to_numpy()
    ).mean()
    return means.assign(error=means["missed"] / means["true"]).round(2)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Run)
    parser.add_argument("--truth", type=Path, help=f"the true effect of {DRY}'s weather less that of {WET}")
    arguments = parser.parse_args()
    whatif = open_response(arguments.run, "cpu")
    if arguments.truth:
        print(
            dry_less_wet(
                whatif, pd.read_csv(arguments.truth, parse_dates=["date"]).set_index(KEYS)["effect_m"]
            )
        )
    else:
        no_edits(arguments.run, whatif)


if __name__ == "__main__":
    main()
