"""`gwl check`: what a study holds, what was set aside, and what it supports."""

from __future__ import annotations

import pandas as pd

from gwlcore.diagnostics.suspects import quick_suspects, suspect_sentences
from gwlcore.models.registry import known_models, missing
from gwlcore.study.aquifers import has_surface
from gwlcore.study.review import cautions, describe_study, set_aside
from gwlcore.study.study import SURFACE_POSITIONS, Study


def check_study(
    study: Study, suspects: pd.DataFrame | None = None, *, quick: bool = True
) -> dict[str, list[str]]:
    """Sentences by heading. The `suspects` may be given: from `quick_suspects`, or else not `quick`."""
    suspects = quick_suspects(study) if suspects is None else suspects
    reasons = {name: missing(name, study) for name in known_models()}
    supported = [name for name, reason in reasons.items() if not reason]
    return {
        "Read": describe_study(study),
        "Set aside": set_aside(study) or ["Nothing."],
        "Worth a look": cautions(study) or ["Nothing."],
        "Suspect readings": suspect_sentences(study, suspects, quick) or ["None found."],
        "Models": [f"Supported: {', '.join(supported)}, ensemble.", *filter(None, reasons.values())],
        "Pages": _pages(study),
    }


def _pages(study: Study) -> list[str]:
    pages, limits = "Network, Skill, Well, Models, Explain, Skill drivers, Present", []
    if study.pumping:
        pages += ", Diversion, Plan"
        if study.supply is None:
            limits.append("Without a supply table, the Diversion slider scales pumping directly.")
    elif study.supply is not None:
        pages += ", Diversion"
        limits.append(
            "Diversion answers for the basin as a whole. Single wells, and Plan, need a pumping table."
        )
    else:
        limits.append("Diversion needs a pumping or a supply table, and Plan a pumping table.")
    if study.wells["lon"].iloc[study.modelled].isna().all():
        limits.append("Maps need lon and lat in a wells table; wells are listed instead.")
    elif not has_surface(study):
        limits.append(f"Level surfaces need {SURFACE_POSITIONS} distinct positions in one aquifer.")
    return [f"Supported: {pages}.", *limits]
