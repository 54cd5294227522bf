from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gwlcore.study.load import load_study
from tests.simulated import simulated_tables, write_study


@pytest.fixture(scope="package")
def network(tmp_path_factory):
    """Simulated: 36 wells on a grid of 6 by 6, monthly for 16 years, that follow the rain and one hidden cause."""
    tables = simulated_tables(wells=36, years=16, pumping=False)
    tables["wells"] = pd.DataFrame(
        {
            "well_id": tables["wells"]["well_id"],
            "lon": 10 + np.arange(36) % 6 / 10,
            "lat": 0.1 * (np.arange(36) // 6),
        }
    )
    study = load_study(write_study(tmp_path_factory.mktemp("network"), tables))
    hidden = np.random.default_rng(1).normal(0, 0.15, len(study.dates)).cumsum()
    return replace(study, observed=(study.observed / 2 + hidden).round(3))
