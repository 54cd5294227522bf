"""Bayesian model averaging of three learners per well."""

from gwlcore.models.facts import Cost, Facts, Needs

FACTS = Facts(
    name="bma",
    title="Bayesian model average",
    short_title="Bayesian",
    colour="#8c6d4f",
    needs=Needs(years=2),
    uses_future=False,
    members={"elm": "Extreme learning machine", "svr": "Support vectors", "forest": "Random forest"},
    cost=Cost(
        start=2, fit=(0.08, 0.33, 20), origin=(1e-4, 2e-4, 1e-3), full=(300, 700, 1500), wells_per_task=1
    ),
    panels="pages.parts.models.bma",
)
