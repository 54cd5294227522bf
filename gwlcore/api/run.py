"""A run that prints, plots and answers what-ifs. Each method imports what it needs, to keep opening quick."""

from __future__ import annotations

import warnings
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gwlcore.api.study import Study
from gwlcore.errors import InputError
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run import folder, training
from gwlcore.run.jobs.progress import read_progress
from gwlcore.run.statistics.summary import headline_scores
from gwlcore.study.study import Study as CleanedStudy
from gwlcore.views.text import counted

if TYPE_CHECKING:
    import plotly.graph_objects as go

    from gwlcore.report.notebook import HtmlMap
    from gwlcore.scenario.scenario import Scenario


class Run(folder.Run):
    """Opens a run folder. It prints its models' scores, and its methods give pandas tables in metres.

    >>> import gwlcore as gwl
    >>> run = gwl.Run("my-run")
    >>> run.models()
    ['ensemble', 'persistence', 'seasonal', 'response']
    >>> run.status().loc["W020", "date"]
    Timestamp('2024-12-01 00:00:00')
    """

    def plot(self, well: str | None = None, model: str = ENSEMBLE, **view: Any) -> go.Figure:
        """The Well page's figure: readings, backtest and outlook. A study of one well needs no `well`.

        `view` may set the backtest's `lead` and `weather`, and the `period`: "recent", "since test" or "all".

        >>> import gwlcore as gwl
        >>> figure = gwl.Run("my-run").plot("W020", lead=6)
        >>> figure.write_html("W020.html")
        """
        from gwlcore.api.plot import well_figure

        ids = self.current_study().wells.index
        if well is None and len(ids) > 1:
            raise InputError(f"This run has {len(ids):,} wells. Name one, as in plot({ids[0]!r}).")
        return well_figure(self, ids[0] if well is None else well, model, **view)

    def map(self, lead: int = 0, colouring: str = "status", model: str = ENSEMBLE) -> HtmlMap:
        """The Network page's map, now or `lead` steps ahead, coloured by "status", "threshold" or "trend".

        >>> import gwlcore as gwl
        >>> gwl.Run("my-run").map(lead=3).save("map.html")
        """
        from gwlcore.report.notebook import network_map

        return network_map(self, lead, colouring, model)

    def scenario(self, scenario: Scenario | None = None, **options: Any) -> pd.DataFrame:
        """The table that `gwl scenario` writes, from a `Scenario` or from the command's options.

        Effects are the scenario less the baseline, in metres, and bands hold 90%. `changes` may be a DataFrame.
        Read the table's `attrs["notes"]`: they say what the answer rests on.

        >>> import gwlcore as gwl
        >>> drought = gwl.Run("my-run").scenario(rain=70, years=1)
        >>> bool(drought["effect_m"].min() < 0 == drought["effect_m"].max())
        True
        """
        from gwlcore.scenario.opening import scenario_table

        return scenario_table(self, scenario, **options)

    def __repr__(self) -> str:
        heading, scores = self._summary()
        return heading if scores is None else f"{heading}\n{scores.to_string(index=False, na_rep='')}"

    def _repr_html_(self) -> str:
        heading, scores = self._summary()
        table = "" if scores is None else scores.to_html(index=False, na_rep="", border=0)
        return f"<p>{escape(heading)}</p>{table}"

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        study = self.study
        heading = f"Run of {study.title}{' (simulated)' * study.simulated}, in {self.folder}."
        if not self.models():
            return f"{heading} No model has finished.", None
        lead, scores = headline_scores(self)
        ahead = counted(lead, study.timeline.step)
        return f"{heading} Test period, {ahead} ahead; medians over wells.", scores.round(3)


def train(study: Study | folder.Run | str | Path, out: str | Path, **options: Any) -> Run:
    """Train and backtest models on a study, a study folder or a run's own records, into the folder `out`.

    `options` are those of `gwl train`, such as `models="response,tft"`, `horizon=26` (steps) or
    `test_from="2013-01-01"`. Models that the folder has already are kept, unless `again=True`.
    A model that the study cannot support, or that fails, gives a warning.

    >>> import gwlcore as gwl
    >>> run = gwl.train(gwl.DEMO, "my-run", models="response")
    >>> skill = run.skill(weather="observed", lead=3)
    >>> bool(skill["nse"].median() > 0.5)
    True
    """
    if isinstance(study, Study):
        trained = training.train(study.source, out, **study.options | options)
    elif isinstance(study, CleanedStudy):
        raise InputError("A run's study is already cleaned. To train on its records, give the run itself.")
    else:
        trained = training.train(study, out, **options)
    if progress := read_progress(trained.folder):
        for reason in (*progress.skipped.values(), *progress.failed.values()):
            warnings.warn(str(InputError(reason)), stacklevel=2)
    return Run(trained.folder)
