"""A convolutional network per well, from weather alone (Gomez et al., 2024)."""

from gwlcore.models.facts import Cost, Facts, Needs

FACTS = Facts(
    name="cnn",
    title="CNN from weather alone",
    short_title="Weather alone",
    colour="#c8402f",
    needs=Needs(years=5, drivers=("precipitation_mm",)),
    members={"sinusoid": "Sinusoid baseline"},
    cost=Cost(start=4, fit=(0.1, 0.95, 400), origin=(5e-5, 12e-5, 5e-3), gpu=(14, 2)),
    panels="pages.parts.models.cnn",
)
