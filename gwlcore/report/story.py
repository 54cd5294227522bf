"""A run's story: which steps it has, in what order, and with which captions."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from gwlcore.errors import InputError
from gwlcore.figures.scenario import FIRST_SHARE, Basin, levers, moved
from gwlcore.files.disk import write_json
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.report import forecast_steps, pins, whatif_steps
from gwlcore.report.plan_step import plan_step
from gwlcore.report.step import Step
from gwlcore.run.folder import Run
from gwlcore.scenario.saved import saved_scenarios
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.display import Display, display

if TYPE_CHECKING:
    from gwlcore.figures.plan import Planning

LONGEST_TITLE, LONGEST_CAPTION = 100, 160
"""What still fits on a projector."""
SAVED = "scenario-"
UNAVAILABLE = "This step cannot be shown"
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
        self._change(lambda _: entries)

    def edit(self, key: str, **fields: Any) -> None:
        """Set one entry's `title`, `caption` or `shown`, and keep what others have saved meanwhile."""
        self._change(
            lambda entries: [replace(entry, **fields) if entry.key == key else entry for entry in entries]
        )

    def move(self, key: str, places: int) -> None:
        def moved_entries(entries: list[Entry]) -> list[Entry]:
            for at in [at for at, entry in enumerate(entries) if entry.key == key]:
                entries.insert(max(at + places, 0), entries.pop(at))
            return entries

        self._change(moved_entries)

    def step(self, entry: Entry) -> Step:
        """A step that cannot be made says why in its place, so that the rest of the story still stands."""
        try:
            step = self._step(entry.key, self.scenario(entry), display())
        except InputError as error:
            return Step(UNAVAILABLE, str(error))
        return replace(step, title=entry.title) if entry.pinned and entry.title else step

    def on_slider(self, share: float | None = None) -> Scenario:
        """By default, where the slider starts."""
        return moved(Scenario(), self.lever, FIRST_SHARE[self.lever] if share is None else share)

    def scenario(self, entry: Entry) -> Scenario | None:
        """What the step shows, if it is a what-if."""
        if entry.key.startswith(SAVED):
            return saved_scenarios(self.run.folder).get(entry.key.removeprefix(SAVED))
        return self.on_slider() if entry.key == "effect" else None

    def _build(self, key: str, scenario: Scenario | None, shown_as: Display) -> Step:
        """`shown_as` is in force already, and only keeps the steps of each display apart."""
        if scenario:
            shown = self.basin.compare(scenario)
            step = whatif_steps.effect(shown, self.lever if key == "effect" else None)
            return replace(step, panels=[*step.panels, whatif_steps.course(shown)])
        if key == "plan":
            return plan_step(self.run, self.basin.whatif)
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

    def _change(self, changed: Callable[[list[Entry]], Sequence[Entry]]) -> None:
        with pins.changing(self.run):
            entries, stored = list(changed(self.entries())), self._arranged()
            # A step that is away, such as a removed pin, keeps its caption and its place for its return.
            there = {entry.key for entry in entries}
            for at, entry in enumerate(stored):
                if entry.key not in there:
                    entries.insert(at, entry)
            write_json(self._path, [asdict(entry) for entry in entries])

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
