"""The reader's display: head or depth below ground, metres or feet. It holds on every page."""

import streamlit as st

from gwlcore.study.study import Study
from gwlcore.views.display import Display, ground_levels
from pages.parts.frame import view


def chosen() -> Display:
    return Display(view.get("levels") == "depth", view.get("unit") == "ft")


def controls(study: Study) -> None:
    unknown = int(ground_levels(study).isna().sum())
    hint = "Head is the height of the water; depth is how far it lies below the ground."
    if unknown:
        hint += f" Depth needs ground_elevation_m, which {unknown:,} of the wells lack: those stay as head."
    view.choice(
        st.segmented_control,
        "Levels as",
        ["head", "depth"],
        "levels",
        format_func=str.title,
        help=hint,
        disabled=unknown == len(study.wells),
    )
    names = {"m": "Metres", "ft": "Feet"}
    view.choice(
        st.segmented_control, "Unit", list(names), "unit", format_func=names.get, label_visibility="collapsed"
    )
