"""A run's story: which steps it has, in what order, and with which captions."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from gwlcore.errors import InputError
from gwlcore.figures.scenario import FIRST_SHARE, Basin, levers, moved
from gwlcore.files.disk import write_json
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.report import forecast_steps, pins, whatif_steps
from gwlcore.report.step import Step
from gwlcore.run.folder import Run
from gwlcore.scenario.saved import saved_scenarios
from gwlcore.scenario.scenario import Scenario

if TYPE_CHECKING:
    from gwlcore.figures.plan import Planning

LONGEST_TITLE, LONGEST_CAPTION = 100, 160
"""What still fits on a projector."""
SAVED = "scenario-"
FORECAST_STEPS = {"stands": forecast_steps.stands, "heading": forecast_steps.heading}
STEPS_AT_LEAD = {"trust": forecast_steps.trust, "drives": forecast_steps.drives}


@dataclass(frozen=True)
class Entry:
    """A step's place in the story, and the presenter's own words for it."""

    key: str
    topic: str
    title: str = ""
    """Replaces the title of a pinned view."""
    caption: str = ""
    shown: bool = True

    @property
    def pinned(self) -> bool:
        return self.key.startswith(pins.PREFIX)


class Story:
    """Steps are worked out once, when first shown. Their order and captions are read from the run each time."""

    def __init__(self, run: Run, open_basin: Callable[[Run], Basin] = Basin.of) -> None:
        self.run, self._open_basin = run, open_basin
        self.has_whatif = run.study.pumping is not None and RESPONSE in run.models()
        self.lever = levers(run.current_study())[0]
        self._path = pins.story_folder(run) / "story.json"
        self._step = lru_cache(32)(self._build)

    @cached_property
    def lead(self) -> int:
        return forecast_steps.story_lead(self.run)

    @cached_property
    def basin(self) -> Basin:
        return self._open_basin(self.run)

    @cached_property
    def planning(self) -> Planning:
        """The plan that `gwl plan` makes by default."""
        from gwlcore.figures.plan import Planning

        return Planning(self.basin.whatif, self.run.status())

    def entries(self) -> list[Entry]:
        """In the presenter's order. Steps that are new since it was saved come last."""
        topics = self._topics()
        arranged = [
            replace(entry, topic=topics[entry.key]) for entry in self._arranged() if entry.key in topics
        ]
        placed = {entry.key for entry in arranged}
        return arranged + [Entry(key, topic) for key, topic in topics.items() if key not in placed]

    def shown(self) -> list[Entry]:
        return [entry for entry in self.entries() if entry.shown]

    def arrange(self, entries: Sequence[Entry]) -> None:
        """Save this order, with these captions, in the run."""
        try:
            write_json(self._path, [asdict(entry) for entry in entries])
        except OSError as error:
            raise InputError(f"The story cannot be saved in {self.run.folder} ({error.strerror}).") from error

    def step(self, entry: Entry) -> Step:
        step = self._step(entry.key, self.scenario(entry))
        return replace(step, title=entry.title) if entry.pinned and entry.title else step

    def on_slider(self, share: float | None = None) -> Scenario:
        """By default, where the slider starts."""
        return moved(Scenario(), self.lever, FIRST_SHARE[self.lever] if share is None else share)

    def scenario(self, entry: Entry) -> Scenario | None:
        """What the step shows, if it is a what-if."""
        if entry.key.startswith(SAVED):
            return saved_scenarios(self.run.folder).get(entry.key.removeprefix(SAVED))
        return self.on_slider() if entry.key == "effect" else None

    def _build(self, key: str, scenario: Scenario | None) -> Step:
        if scenario:
            shown = self.basin.compare(scenario)
            step = whatif_steps.effect(shown, self.lever if key == "effect" else None)
            return replace(step, panels=[*step.panels, whatif_steps.course(shown)])
        if key == "plan":
            return whatif_steps.plan(self.planning)
        if key in STEPS_AT_LEAD:
            return STEPS_AT_LEAD[key](self.run, self.lead)
        return FORECAST_STEPS[key](self.run) if key in FORECAST_STEPS else pins.pinned_step(self.run, key)

    def _topics(self) -> dict[str, str]:
        """Every step that this run can show, by key, in the usual order."""
        run, topics = self.run, {"stands": "Where the groundwater stands"}
        if ENSEMBLE in run.models():
            topics |= {"heading": "Where it is heading", "trust": "How far that can be trusted"}
            if run.models_with("shap"):
                topics["drives"] = "What drives it"
        if self.has_whatif:
            topics["effect"] = "What the diversion did" if self.lever == "diversion" else "What pumping does"
            topics["plan"] = "What to do"
            topics |= {SAVED + name: f"Scenario: {name}" for name in saved_scenarios(run.folder)}
        return topics | dict.fromkeys(pins.pin_keys(run), "A closer look")

    def _arranged(self) -> list[Entry]:
        if not self._path.exists():
            return []
        try:
            entries = [
                Entry(str(row["key"]), "", str(row["title"]), str(row["caption"]), bool(row["shown"]))
                for row in json.loads(self._path.read_bytes())
            ]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._path} is damaged. Delete it to go back to the usual story.") from None
        return list({entry.key: entry for entry in entries}.values())
