import pytest

from gwlcore.hydrology.drawdown.model import fit_drawdown
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from tests.aquifer import aquifer


@pytest.fixture(scope="session")
def known():
    return aquifer(wells=16, deaf=[3])


@pytest.fixture(scope="session")
def whatif(known, tmp_path_factory):
    study = known.study(tmp_path_factory.mktemp("aquifer"))
    return ResponseWhatIf(study, fit_drawdown(study), "cpu")
