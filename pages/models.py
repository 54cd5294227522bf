"""Models: which forecasts best, where, in droughts too, and what the blend is made of."""

import streamlit as st

from gwlcore.run.folder import Run
from pages.parts.frame import page, training, view
from pages.parts.models import blend, detail, ranking
from pages.parts.widgets import pickers, words

VIEWS = {
    "ranking": ("Ranking", ranking.ranking),
    "droughts": ("Droughts", ranking.droughts),
    "blend": ("The blend", blend.show),
    "model": ("One model", detail.show),
}


def models(run: Run) -> None:
    top = st.container()
    if not training.has_model(run):
        with top:
            words.headline("There are no models to compare yet")
        return
    controls = pickers.row()
    with controls:
        chosen = view.choice(
            st.segmented_control, "Show", list(VIEWS), "show", format_func=lambda name: VIEWS[name][0]
        )
        lead, weather = pickers.lead(run), pickers.weather()
    VIEWS[chosen][1](run, weather, lead, top, controls)


page.show(models)
