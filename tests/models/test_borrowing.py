"""Which wells may borrow their neighbours' response to pumping."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.what_if import with_wanderers
from gwlcore.hydrology.drawdown.model import fit_drawdown
from tests.aquifer import aquifer


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return aquifer(wells=30, years=5).study(tmp_path_factory.mktemp("aquifer"))


def test_wells_that_wander_get_no_number(study):
    observed = study.observed.copy()
    observed[:10] *= 3
    planted = with_wanderers(replace(study, observed=observed), np.arange(10), np.random.default_rng(0))
    responds = fit_drawdown(planted).responds
    assert responds[:10].sum() <= 1
    assert responds[10:].all()


def test_a_quiet_well_with_a_short_record_borrows(study):
    observed = study.observed.copy()
    observed[:5, :-12] = np.nan
    assert fit_drawdown(replace(study, observed=observed)).responds.all()
