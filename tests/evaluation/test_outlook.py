from dataclasses import replace

import numpy as np
import pandas as pd

from gwlcore.evaluation.outlook import CHANCES, assumptions, with_chances
from gwlcore.evaluation.status import CLASSES


def test_the_central_class_holds_the_median_of_the_chances(small_run):
    outlook = small_run.outlook()
    below = outlook[CHANCES].cumsum(axis=1).to_numpy()
    np.testing.assert_allclose(below[:, -1], 1)
    assert (outlook[CHANCES] >= 0).all(axis=None)
    own = np.arange(len(outlook)), outlook["status"].map(CLASSES.index).to_numpy()
    assert (below[own] > 0.499).all() and ((below - outlook[CHANCES].to_numpy())[own] < 0.501).all()


def test_chances_are_recovered_for_rows_stored_without_them(small_run):
    rows = small_run.outlook().sample(20, random_state=0)
    calibration = small_run.results().calibration("unknown")
    recovered = with_chances(small_run.study, rows.drop(columns=CHANCES), calibration)
    pd.testing.assert_frame_equal(recovered, rows, atol=1e-4, check_like=True)


def test_an_outlook_assumes_only_what_the_study_has(small_run):
    study = small_run.study
    assert (
        assumptions(study)
        == "The outlook rests on the weather of 14 past years (2000 to 2013). It assumes the last full year's pumping."
    )
    assert "weather" not in assumptions(replace(study, drivers={}))
    assert "pumping" not in assumptions(replace(study, pumping=None))
