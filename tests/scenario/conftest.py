import pytest

from gwlcore.run.training import train
from gwlcore.scenario.opening import open_response
from tests.aquifer import aquifer


@pytest.fixture(scope="session")
def known():
    return aquifer(wells=16, deaf=[3])


@pytest.fixture(scope="session")
def known_run(known, tmp_path_factory):
    """A run of the simulated leaky aquifer, which has pumping, zones and a supply table, and no weather."""
    folder = tmp_path_factory.mktemp("aquifer")
    known.study(folder / "study")
    return train(folder / "study", folder / "run", horizon=6, effort="quick")


@pytest.fixture(scope="session")
def whatif(known_run):
    return open_response(known_run, "cpu")
