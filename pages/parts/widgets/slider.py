"""A slider that reruns part of the page while it is dragged, and the rest once it is let go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import streamlit as st

from gwlcore.paths import ASSETS
from pages.parts.frame import page, view


@dataclass(frozen=True)
class Slider:
    """Whole numbers from `low` on, one for each of `texts`. The address bar gets the value on release."""

    name: str
    label: str
    texts: Sequence[str]
    default: int
    low: int = 0
    marks: Sequence[str] = ()
    """Written at even spaces beneath the track."""
    timeline: bool = False
    """One line, with a play button."""
    compact: bool = False
    """As high as the other controls of a row."""
    keep: Callable[[int], None] | None = None
    """Stores a released value somewhere other than under `name` in the address. `default` must then follow it."""

    @property
    def held(self) -> bool:
        return bool(self._move.get("held"))

    @property
    def value(self) -> int:
        try:
            value = int(self._move["value"] if self.held else view.get(self.name))  # type: ignore[arg-type]
        except (KeyError, TypeError, ValueError):
            return self.default
        return value if 0 <= value - self.low < len(self.texts) else self.default

    def show(self) -> None:
        data = {
            "label": self.label,
            "texts": list(self.texts),
            "low": self.low,
            "high": self.low + len(self.texts) - 1,
            "marks": list(self.marks),
            "timeline": self.timeline,
            "compact": self.compact,
            "value": self.value,
            "answered": self._move.get("id"),
        }
        component = st.components.v2.component("drag_slider", **component_files("slider"))
        component(key=f"slider {self.name}", data=data, on_move_change=self._moved)

    @property
    def _move(self) -> dict[str, Any]:
        return st.session_state.get(f"slider {self.name}", {}).get("move") or {}

    def _moved(self) -> None:
        value = self._move.get("value")
        if self.held or not isinstance(value, int) or not 0 <= value - self.low < len(self.texts):
            return
        if self.keep:
            self.keep(value)
        else:
            view.put(self.name, value)


def live(draw: Callable[[], None], sliders: Sequence[tuple[Slider, Any]]) -> None:
    """Rerun only `draw` while one of the sliders, each given with its container, is held.

    The rest of the page follows when the view has changed and nothing is held.
    """
    drawn_for = view.current()

    @st.fragment
    def part() -> None:
        if view.current() != drawn_for and not any(slider.held for slider, _ in sliders):
            st.rerun()
        with page.guarded():
            draw()
        # Last, because a slider sends its next move as soon as it is drawn.
        for slider, place in sliders:
            with place:
                slider.show()

    part()


@cache
def component_files(name: str) -> dict[str, Any]:
    return {kind: (ASSETS / f"{name}.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")}
