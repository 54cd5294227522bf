"""`response`: levels as the aquifer's delayed response to weather, other drivers and pumping."""

from gwlcore.models.facts import Facts

FACTS = Facts(
    name="response",
    title="Aquifer response",
    colour="#1b9e77",
    refits=True,
    explains={"shap": "Each part is against the input's usual value, which the base assumes."},
)
