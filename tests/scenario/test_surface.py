from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from rasterio import MemoryFile

from gwlcore.errors import UnsupportedError
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.surface import Surface
from gwlcore.scenario.whatif import WhatIf

NO_DIVERSION = Scenario(diversion=0)


@pytest.fixture(scope="module")
def surface(whatif):
    return Surface(whatif)


def test_the_geotiff_has_each_wells_effect_at_its_position(whatif, surface):
    grids = surface.grids(NO_DIVERSION, 95)
    assert np.nanmax(grids.effect) < 0
    assert np.isnan(grids.baseline[0, 0]), "a corner is too far from any well"
    wells = whatif.study.wells[whatif.pumping.numbered]
    with MemoryFile(surface.geotiff(grids)) as file, file.open() as image:
        sampled = np.array(list(image.sample(wells[["lon", "lat"]].to_numpy())))
    np.testing.assert_allclose(
        sampled[:, 2], whatif.values(NO_DIVERSION)[whatif.pumping.numbered, 95], rtol=0.1
    )
    np.testing.assert_allclose(sampled[:, 0] + sampled[:, 2], sampled[:, 1], atol=1e-4)


def test_the_cone_grows_without_the_diversion(surface):
    cone = surface.cone(NO_DIVERSION)
    for measure in ("depth_m", "area_km2"):
        growth = cone[f"scenario_{measure}"] - cone[f"baseline_{measure}"]
        assert not growth[:36].any()
        assert (growth[40:] > 0).all()
    assert 100 < cone["scenario_area_km2"].max() < 1000


def test_aquifers_never_mix_and_need_ten_positions(whatif):
    study, baseline = whatif.study, copy(whatif.unedited)
    observed = study.observed + np.where(np.arange(16) < 4, 500, 0)[:, None]
    wells = study.wells.assign(aquifer=["high"] * 4 + ["low"] * 12)
    baseline.study = replace(study, observed=observed, wells=wells)
    layered = WhatIf(baseline, lambda: whatif.pumping)
    assert np.nanmax(Surface(layered, "low").grids(Scenario(), 50).baseline) < 25
    with pytest.raises(UnsupportedError, match="'high' has 4"):
        Surface(layered, "high")
