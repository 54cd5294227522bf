"""The words that the pages use, for help texts and the glossary."""

import streamlit as st

TERMS = {
    "Level": "The height of the water in a well, as head or as depth below ground. Up is always more water.",
    "Lead": "How far ahead a forecast looks. In the outlook, it counts from the date of the map.",
    "Outlook": "The forecast from the newest records. It takes the weather that is on record, then the weather "
    "forecast if there is one, and then that of past years.",
    "Backtest": "Forecasts made for past years that the models never saw, and scored against the readings.",
    "Weather": "**Unknown** is a true forecast, which knew nothing of the weather or pumping to come. "
    "**Observed** was told both, as in most published scores, and is the best that perfect foresight would give.",
    "Status": "A level against the same time of year in the well's own record. A depleted aquifer can be "
    "high for its record. It needs five years, and is provisional under ten.",
    "Threshold": "A warning or critical level. Where the study gives none, they are the well's own 25th and "
    "10th percentiles: statistical, not regulatory.",
    "Useful": "A forecast is useful at a well if its miss (RMSE) in the backtest was smaller than that of the "
    "better baseline. A high NSE is not enough, since the season alone can give one.",
    "Skill score": "The share of the seasonal baseline's quantile loss that a model saves. That loss judges "
    "the bands as well as the central forecast.",
    "NSE": "Nash–Sutcliffe efficiency. 1 is perfect, and 0 is no better than the well's average level. "
    "It is not defined for fewer than ten readings, or for a constant level.",
    "RMSE": "Root mean square error: the typical miss.",
    "Band": "The range in which the level should fall, 80 or 95 times in 100.",
    "Coverage": "How often the readings did fall in the band, in the backtest.",
    "Baselines": "What a model has to beat. **No change** (persistence) says that the level stays as it is. "
    "**Seasonal** adds the usual change for the time of year.",
    "Blend": "The ensemble: a mix of the trained models, with weights learned before the test period.",
}


@st.dialog("Glossary", width="medium")
def show() -> None:
    for term, meaning in TERMS.items():
        st.markdown(f"**{term}.** {meaning}")
