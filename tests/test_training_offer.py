"""What the pages say before a costly model is trained."""

import re

import pytest
from streamlit.testing.v1 import AppTest

from gwlcore.paths import APP


@pytest.mark.parametrize(("page", "view"), [("explain", {"show": "attention"}), ("data", {"stage": "check"})])
def test_an_offer_to_train_says_how_long_it_takes(small_run, monkeypatch, page, view):
    monkeypatch.setenv("GWL_RUN", str(small_run.folder))
    app = AppTest.from_file(APP, default_timeout=120).switch_page(f"pages/{page}.py")
    app.query_params.update(view)
    markup = " ".join(element.proto.body for element in app.run().get("html"))
    assert re.search(r"It should take about \d+ (seconds|minutes)", markup)
    assert any(button.label.startswith("Train") for button in app.button)
