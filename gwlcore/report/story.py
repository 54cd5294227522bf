"""A run's story: which steps it has, in what order, and with which captions."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.report import basin_steps, forecast_steps, pins, whatif_steps
from gwlcore.report.plan_step import plan_step
from gwlcore.report.step import Step
from gwlcore.run.folder import Run
from gwlcore.scenario.basin.supply import has_supply
from gwlcore.scenario.basin.whatif import BasinWhatIf
from gwlcore.scenario.planning.thresholds import edits_version
from gwlcore.scenario.saved import saved_scenarios
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.display import display
from gwlcore.views.levers import FIRST_SHARE, levers, moved
from gwlcore.views.plan import Planning
from gwlcore.views.scenario import Basin
from gwlcore.views.weather import has_drought

LONGEST_TITLE, LONGEST_CAPTION = 100, 160
"""What still fits on a projector."""
SAVED = "scenario-"
UNAVAILABLE = "This step cannot be shown"
EFFECT = "effect"
"""The step with the slider."""

Build = Callable[[], Step]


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


def _total_lever(run: Run) -> str:
    supply = run.current_study().supply
    return "diversion" if supply is not None and supply["diverted_m3"].any() else "pumping"


class Story:
    """Steps are worked out once, when first shown. Their order and captions are read from the run each time."""

    def __init__(self, run: Run, open_basin: Callable[[Run], Basin] = Basin.of) -> None:
        self.run, self._open_basin = run, open_basin
        self.has_whatif = run.study.pumping is not None and RESPONSE in run.models()
        self.has_totals = run.study.pumping is None and has_supply(run.current_study())
        self.lever = levers(run.current_study())[0] if self.has_whatif else _total_lever(run)
        self._path = pins.story_folder(run) / "story.json"
        self._step = lru_cache(32)(self._build)
        self._planning = lru_cache(1)(lambda _: Planning.of(run, self.basin.whatif))

    @cached_property
    def lead(self) -> int:
        return forecast_steps.story_lead(self.run)

    @cached_property
    def has_drought(self) -> bool:
        return has_drought(self.run)

    @cached_property
    def basin(self) -> Basin:
        return self._open_basin(self.run)

    @cached_property
    def totals(self) -> BasinWhatIf:
        """The what-if of a basin that has yearly totals, and no pumping records."""
        return BasinWhatIf(self.run.current_study())

    @property
    def planning(self) -> Planning:
        """The plan that `gwl plan` makes by default, which follows the run's edited thresholds."""
        return self._planning(edits_version(self.run.folder))

    def entries(self) -> list[Entry]:
        """In the presenter's order. Steps that are new since it was saved come last."""
        topics = {key: topic for key, (topic, _) in self._steps().items()}
        arranged = [
            replace(entry, topic=topics[entry.key]) for entry in self._arranged() if entry.key in topics
        ]
        placed = {entry.key for entry in arranged}
        return arranged + [Entry(key, topic) for key, topic in topics.items() if key not in placed]

    def shown(self) -> list[Entry]:
        return [entry for entry in self.entries() if entry.shown]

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
            step = self._step(entry.key, self.scenario(entry), display(), edits_version(self.run.folder))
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
        return self.on_slider() if entry.key == EFFECT and self.has_whatif else None

    def _build(self, key: str, *state: object) -> Step:
        """`state` is whatever else the step rests on, and only keeps its versions apart."""
        if key not in (steps := self._steps()):
            raise InputError("It has been removed from the story.")
        return steps[key][1]()

    def _steps(self) -> dict[str, tuple[str, Build]]:
        """Every step that this run can show, by key and in the usual order: its topic, and how to make it."""
        run = self.run
        steps: dict[str, tuple[str, Build]] = {
            "stands": ("Where the groundwater stands", partial(forecast_steps.stands, run))
        }
        if ENSEMBLE in run.models():
            steps["heading"] = "Where it is heading", partial(forecast_steps.heading, run)
            if self.has_drought:
                steps["drought"] = "What a drought would do", partial(whatif_steps.drought, run)
            steps["trust"] = "How far that can be trusted", lambda: forecast_steps.trust(run, self.lead)
            if RESPONSE in run.models() and (run.study.drivers or run.study.pumping):
                steps["drives"] = "What drives it", partial(forecast_steps.drives, run)
        diverted = self.lever == "diversion"
        effect = "What the diversion did" if diverted else "What pumping does"
        if self.has_whatif:
            steps[EFFECT] = effect, partial(self._whatif, self.on_slider(), self.lever)
            steps["plan"] = "What to do", lambda: plan_step(self.planning)
            for name, scenario in saved_scenarios(run.folder).items():
                steps[SAVED + name] = f"Scenario: {name}", partial(self._whatif, scenario)
        elif self.has_totals:
            supplied = "What the diversion delivered" if diverted else "What was pumped"
            steps["supply"] = supplied, lambda: basin_steps.supply_step(self.totals)
            steps[EFFECT] = effect, lambda: basin_steps.effect_step(self.totals, self.on_slider())
            steps["needed"] = "What would settle it", lambda: basin_steps.needed_step(self.totals)
        return steps | {
            key: ("A closer look", partial(pins.pinned_step, run, key)) for key in pins.pin_keys(run)
        }

    def _whatif(self, scenario: Scenario, lever: str | None = None) -> Step:
        shown = self.basin.compare(scenario)
        step = whatif_steps.effect(shown, lever)
        return replace(step, panels=[*step.panels, whatif_steps.course(shown)])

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
