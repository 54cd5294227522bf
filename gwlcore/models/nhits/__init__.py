"""N-HiTS (Challu et al., 2023) over all wells."""

from gwlcore.models.facts import Cost, Facts, Needs

FACTS = Facts(
    name="nhits",
    title="N-HiTS network",
    short_title="N-HiTS",
    colour="#62b8e6",
    needs=Needs(years=2),
    variants={"no-statics": "No well attributes"},
    explains={"shap": "Each part is against the input's usual value, which the base assumes."},
    cost=Cost(
        start=13,
        fit=(22, 170, 60_000),
        origin=(6e-5, 1e-4, 1e-3),
        tables=(2, 4, 30),
        full=(19_000, 36_000, 5e6),
        batch=(128, 256, 1024),
        parts=(3, 4, 10),
        gpu=(10, 5),
    ),
)
