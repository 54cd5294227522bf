"""The Skill map as a plain Streamlit page: cached data, a slider and `st.pydeck_chart`.

benchmarks/pages.py times it beside the dashboard. `?pumps=1` adds the pumps.
"""

import os

import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st

from gwlcore.run.folder import Run


@st.cache_resource
def tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    run = Run(os.environ["GWL_RUN"])
    skill = run.skill(weather="unknown")[["well_id", "lead", "nse"]]
    wells = skill.join(run.study.wells[["lon", "lat"]], on="well_id").dropna()
    pumps = run.study.pumping.pumps if run.study.pumping else wells[:0]
    return wells, pumps[["lon", "lat"]].dropna()


@st.cache_data
def wells_at(lead: int) -> pd.DataFrame:
    wells = tables()[0].query("lead == @lead").drop(columns="lead").round({"nse": 2})
    return wells.assign(shade=np.rint(255 * wells["nse"].clip(0, 1)).astype(int))


st.set_page_config(layout="wide")
wells = wells_at(st.select_slider("Looking ahead", sorted(tables()[0]["lead"].unique()), key="view lead"))
dots = {"get_position": ["lon", "lat"], "radius_min_pixels": 2}
layers = [
    pdk.Layer(
        "ScatterplotLayer",
        wells,
        id="wells",
        get_fill_color="[255 - shade, 150, shade]",
        pickable=True,
        **dots,
    )
]
if "pumps" in st.query_params:
    layers.insert(0, pdk.Layer("ScatterplotLayer", tables()[1], id="pumps", get_fill_color=[150] * 3, **dots))
view = pdk.ViewState(longitude=wells["lon"].mean(), latitude=wells["lat"].mean(), zoom=5)
deck = pdk.Deck(layers, initial_view_state=view, map_provider=None, tooltip={"text": "{well_id}: {nse}"})
st.pydeck_chart(deck, width=660, height=456)
