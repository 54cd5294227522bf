"""The temporal fusion transformer (Lim et al., 2021) over all wells."""

from gwlcore.models.facts import Cost, Facts, Needs

FACTS = Facts(
    name="tft",
    title="Temporal fusion transformer",
    short_title="Transformer",
    colour="#eab72f",
    needs=Needs(years=2),
    variants={
        "no-statics": "No well attributes",
        "no-levels": "No past levels",
        "no-statics-no-levels": "No attributes or past levels",
    },
    explains={
        "shap": "Each part is against the input's usual value, which the base assumes.",
        "attention": "The weights of one forecast add up to 1.",
    },
    cost=Cost(
        start=13,
        fit=(48, 340, 4e6),
        origin=(3.5e-4, 7e-4, 8e-3),
        tables=(9, 20, 150),
        full=(13_000, 17_000, 2e7),
        batch=(96, 128, 4096),
        parts=(2, 3, 10),
        gpu=(14, 20),
        reads_window=True,
    ),
)
