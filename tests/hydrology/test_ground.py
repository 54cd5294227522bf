import numpy as np
import pandas as pd

from gwlcore.hydrology.ground import ceiling
from gwlcore.study.load import load_study
from tests.simulated import write_study

# Ground, screen depth and aquifer of wells that are read between 8 and 9 m, and the ceiling that follows.
WELLS = {
    "a water table": (12, 6, "unconfined", 12),
    "b no elevation": (None, 4, "upper", 12),
    "c flooded": (8.8, None, "upper", 9),
    "d artesian": (7, None, "upper", np.inf),
    "e named confined": (12, None, "Confined sand", np.inf),
    "f far under water": (12, 200, "upper", np.inf),
    "g nothing known": (None, None, "upper", np.inf),
}


def test_only_a_water_table_is_held_below_the_ground(tmp_path):
    columns = ["ground_elevation_m", "screen_depth_m", "aquifer", "expected"]
    wells = pd.DataFrame(WELLS.values(), pd.Index(WELLS, name="well_id"), columns).reset_index()
    dates = pd.DataFrame({"date": pd.date_range("2001-01", periods=96, freq="MS")})
    levels = wells[["well_id"]].merge(
        dates.assign(level_m=8.5 + np.cos(np.arange(96) * np.pi / 6) / 2), "cross"
    )
    study = load_study(
        write_study(tmp_path, {"levels": levels, "wells": wells.iloc[:, :-1].assign(lon=5, lat=52)})
    )
    np.testing.assert_allclose(ceiling(study), wells["expected"])
