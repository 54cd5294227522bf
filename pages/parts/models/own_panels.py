"""The panels that only one model has, on the Models page and on the Well page."""

from gwlcore.models.registry import trained_as
from gwlcore.run.folder import Run
from pages.parts.models import bma, cnn, transfer

PARTS = {"bma": bma, "cnn": cnn, "transfer": transfer}


def for_network(run: Run, model: str) -> None:
    """Draws nothing for a model without panels of its own. A member shows those of its model."""
    if part := PARTS.get(trained_as(model)):
        part.for_network(run)


def for_well(run: Run, model: str, well: str) -> None:
    if part := PARTS.get(trained_as(model)):
        part.for_well(run, well)
