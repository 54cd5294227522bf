"""Selective transfer learning between wells (Wu et al., 2026)."""

from gwlcore.models.facts import Cost, Facts, Needs

FACTS = Facts(
    name="transfer",
    title="Selective transfer",
    short_title="Transfer",
    colour="#5b5fc7",
    needs=Needs(years=2, wells=2, or_source=True),
    uses_future=False,
    members={
        "never": "No transfer",
        "always": "Always transfer",
        "blend": "One blend",
        "gate": "Gate",
        "per-well": "Choice per well",
    },
    cost=Cost(start=4, fit=(0.18, 0.78, 3.8), origin=(6e-5, 1e-4, 2e-4), tables=(9, 22, 65), gpu=(8, 1)),
    panels="pages.parts.models.transfer",
)
