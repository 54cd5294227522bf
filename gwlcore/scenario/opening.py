"""A run's what-if, ready to answer."""

from __future__ import annotations

from gwlcore.errors import InputError
from gwlcore.hydrology.drawdown.model import fit_drawdown
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.models.stack import FACTS as STACK
from gwlcore.run.folder import Run
from gwlcore.run.storage.whatif import stored_whatif, trained_drawdown
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from gwlcore.scenario.pumping.stacked import StackWhatIf
from gwlcore.scenario.whatif import WhatIf


def open_response(run: Run, device: str = "auto") -> ResponseWhatIf:
    """The default what-if, on the run's newest readings. Keep it: it holds its state on the device."""
    drawdown, prepared = stored_whatif(run)
    return ResponseWhatIf(run.current_study(), drawdown, device, prepared)


def open_whatif(run: Run, model: str = RESPONSE, device: str = "auto") -> WhatIf:
    if model in (RESPONSE, ENSEMBLE):
        return open_response(run, device)
    if model != STACK.name:
        raise InputError(f"--model is {model!r}, but only response and stack answer what-ifs.")
    from gwlcore.models.stack.model import Stack  # Its libraries take seconds to import.

    stack, seed = run.load_model(model, device), run.settings.seed
    assert isinstance(stack, Stack)
    # Whether the record can tell does not depend on the model that is asked.
    drawdown = trained_drawdown(run) if RESPONSE in run.models() else fit_drawdown(run.study, seed)
    return StackWhatIf(run.current_study(), stack.rerun, drawdown.refusal)
