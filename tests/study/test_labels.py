import pytest

from gwlcore.explain.shapley import plain_name
from gwlcore.study.labels import column_label


@pytest.mark.parametrize(
    ("column", "label"),
    [
        ("humidity_pct", "Humidity (%)"),
        ("potential_evaporation_mm_yr", "Potential evaporation (mm a year)"),
        ("river_flow_m3_s", "River flow (m³/s)"),
        ("divide_to_stream_m", "Divide to stream (m)"),
        ("wetness_index", "Wetness index"),
        ("pH", "pH"),
        ("<img src=x>", "<img src=x>"),
        ("沧州", "沧州"),
        ("", ""),
    ],
)
def test_a_column_has_one_name_on_every_page(column, label):
    assert column_label(column) == plain_name(column) == label
