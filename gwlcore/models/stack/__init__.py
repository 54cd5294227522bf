"""Stacked generalisation over six members, after the Cangzhou diversion study."""

from gwlcore.models.facts import Cost, Facts, Needs

FACTS = Facts(
    name="stack",
    title="Stack of six learners",
    short_title="Stack",
    colour="#a4559d",
    needs=Needs(years=2),
    refits=True,
    members={
        "knn": "Nearest neighbours",
        "mlp": "Dense network",
        "cnn": "Convolutional network",
        "forest": "Random forest",
        "xgboost": "Boosted trees",
        "svr": "Support vectors",
    },
    explains={"shap": "The base is the level at the start, plus the mean change."},
    cost=Cost(
        start=8,
        fit=(5, 27, 700),
        origin=(1.5e-4, 3e-4, 15e-4),
        tables=(2, 6, 60),
        full=(1300, 3300, 17_000),
        parts=(3, 4, 6),
    ),
    panels="pages.parts.models.stack",
)
