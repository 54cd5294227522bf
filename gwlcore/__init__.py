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
    from gwlcore.api.run import Run, train
    from gwlcore.api.study import Study, load_study
    from gwlcore.errors import InputError
    from gwlcore.models.base import Forecast, Model
    from gwlcore.models.facts import Facts
    from gwlcore.models.registry import register_model
    from gwlcore.paths import DEMO
    from gwlcore.report.document import write_report
    from gwlcore.run.export import export
    from gwlcore.run.updating import update
    from gwlcore.scenario.scenario import Scenario

__all__ = [
    "DEMO", "Facts", "Forecast", "InputError", "Model", "Run", "Scenario", "Study", "export", "load_study",
    "register_model", "train", "update", "write_report",
]  # fmt: skip

# A name's module is imported when it is first used, so that `import gwlcore` and `gwl --help` are quick.
_MODULES = {
    "api.run": ("Run", "train"),
    "api.study": ("Study", "load_study"),
    "errors": ("InputError",),
    "models.base": ("Forecast", "Model"),
    "models.facts": ("Facts",),
    "models.registry": ("register_model",),
    "paths": ("DEMO",),
    "report.document": ("write_report",),
    "run.export": ("export",),
    "run.updating": ("update",),
    "scenario.scenario": ("Scenario",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"gwlcore.{module}"), name)
    raise AttributeError(f"gwlcore has no {name!r}. It has {', '.join(__all__)}.")


def __dir__() -> list[str]:
    return __all__
