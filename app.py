"""The dashboard's navigation. Start it with `gwl app`, or with `streamlit run app.py`."""

import streamlit as st

from pages.parts.frame import shell
from pages.parts.frame.access import view_only

GROUPS = {
    "": [("network", "Network", "map"), ("well", "Well", "water_drop"), ("data", "Data", "folder_open")],
    "Hydrogeologist": [
        ("skill", "Skill", "target"),
        ("drivers", "Skill drivers", "scatter_plot"),
        ("models", "Models", "leaderboard"),
        ("explain", "Explain", "lightbulb"),
    ],
    "Water manager": [("diversion", "Diversion", "valve"), ("plan", "Plan", "checklist")],
    "Presenter": [("present", "Present", "co_present")],
}

hidden = ["data"] if view_only() else []
pages = {
    group: [
        st.Page(
            f"pages/{name}.py",
            title=title,
            icon=f":material/{icon}:",
            visibility="hidden" if name in hidden else "visible",
        )
        for name, title, icon in members
    ]
    for group, members in GROUPS.items()
}
shell.show(pages)
