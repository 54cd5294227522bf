"""The panels that only one model has, on the Models page and on the Well page."""

from importlib import import_module

from gwlcore.models.registry import facts_of
from gwlcore.run.folder import Run


def for_network(run: Run, model: str) -> None:
    """Draws nothing for a model without panels of its own. A member shows those of its model."""
    if module := facts_of(model).panels:
        import_module(module).for_network(run)


def for_well(run: Run, model: str, well: str) -> None:
    if (module := facts_of(model).panels) and (draw := getattr(import_module(module), "for_well", None)):
        draw(run, well)
