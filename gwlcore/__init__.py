"""GWL Atlas: groundwater forecasts, where they can be trusted, and what-ifs.

Levels are heads in metres, up positive. Leads count the study's steps.

>>> import gwlcore as gwl
>>> run = gwl.train(gwl.DEMO, "my-run", models="response")
>>> run.outlook(well="W020")["lead"].tolist()
[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gwlcore.api.run import Run as Run
    from gwlcore.api.run import train as train
    from gwlcore.api.study import Study as Study
    from gwlcore.api.study import load_study as load_study
    from gwlcore.errors import InputError as InputError
    from gwlcore.models.base import Forecast as Forecast
    from gwlcore.models.base import Model as Model
    from gwlcore.models.facts import Facts as Facts
    from gwlcore.models.registry import register_model as register_model
    from gwlcore.paths import DEMO as DEMO
    from gwlcore.report.document import write_report as write_report
    from gwlcore.run.export import export as export
    from gwlcore.run.updating import update as update
    from gwlcore.scenario.scenario import Scenario as Scenario

# A name's module is imported when it is first used, so that `import gwlcore` and `gwl --help` are quick.
_MODULES = {
    "DEMO": "paths",
    "Facts": "models.facts",
    "Forecast": "models.base",
    "InputError": "errors",
    "Model": "models.base",
    "Run": "api.run",
    "Scenario": "scenario.scenario",
    "Study": "api.study",
    "export": "run.export",
    "load_study": "api.study",
    "register_model": "models.registry",
    "train": "api.run",
    "update": "run.updating",
    "write_report": "report.document",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"gwlcore has no {name!r}. It has {', '.join(__all__)}.")
    return getattr(import_module(f"gwlcore.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
