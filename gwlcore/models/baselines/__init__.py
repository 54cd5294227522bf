"""The two rules that every score stands beside."""

from gwlcore.models.facts import Facts

PERSISTENCE = Facts(
    name="persistence", title="No-change baseline", colour="#9aa5ad", dash="dot", uses_future=False
)
SEASONAL = Facts(
    name="seasonal", title="Seasonal baseline", colour="#66788a", dash="dash", refits=True, uses_future=False
)
