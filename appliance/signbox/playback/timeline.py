"""The timeline of a plan: avatar animation, a site's clips, and pauses for reading."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from signbox.core.errors import UserError
from signbox.media.clip_cache import Clip, open_clip
from signbox.notation.dictionary import SignDictionary
from signbox.notation.schedule import Schedule
from signbox.planning.plan import ItemKind, Plan, PlanItem, TextSpan
from signbox.planning.uncertainty import annotate_caption, has_overlap
from signbox.settings import Settings

REPLAY_SPEED = 0.65
CAPTION_WORD_DURATION_S = 0.6
"""The highlight duration of a word that is only captioned."""
_SPELLING_PREFIXES = ("letter ", "digit ")


@dataclass(frozen=True)
class TimedItem:
    """A plan item as displayed. A function word that ASL omits has zero duration."""

    text: str
    kind: ItemKind
    gloss: str | None
    start_s: float
    end_s: float
    problem: str | None = None
    """The error message if the item's clip cannot be played."""
    is_uncertain: bool = False


@dataclass(frozen=True)
class Cue:
    """One sign, letter, clip or pause, and the caption spans that are highlighted during it."""

    start_s: float
    required_from_s: float
    """At least one frame between this time and `end_s` is drawn, even if rendering is late."""
    end_s: float
    word_span: TextSpan
    segment_span: TextSpan
    symbol: str = ""
    """The letter or digit that the close-up of the hand shows."""
    step_index: int = 0
    """The step's index in the scene's schedule."""


@dataclass(frozen=True)
class Scene:
    """The content of the avatar view from `start_s`. If `source` is None, the avatar is at rest."""

    start_s: float
    source: Schedule | Clip | None = None
    speed: float = 1.0

    def to_source_time(self, position_s: float) -> float:
        """Convert the timeline position `position_s` to a time within `source`."""
        return (position_s - self.start_s) * self.speed


class Timeline:
    """The timeline of one sentence. Construction may decode clips; queries do no I/O."""

    def __init__(self, plan: Plan, dictionary: SignDictionary, settings: Settings) -> None:
        self.caption, self.uncertain_spans = plan.caption, plan.uncertain_spans
        self.annotated_caption = annotate_caption(plan.caption, plan.uncertain_spans)
        self.duration_s = 0.0
        self.items: list[TimedItem] = []
        self.cues: list[Cue] = []
        self._scenes: list[Scene] = []
        clips, problems = _open_clips(plan)
        self.problems = tuple(problems.values())

        items = [
            _convert_to_spelling(item) if item.clip in problems else item for item in plan.items
        ]
        is_caption_only = all(item.kind == "caption" for item in items)

        def needs_scene(item: PlanItem) -> bool:
            return item.kind == "clip" or (
                not item.segments and (is_caption_only or _has_non_ascii_text(item))
            )

        for is_separate, group in itertools.groupby(items, needs_scene):
            if not is_separate:
                self._add_signing(list(group), dictionary, settings)
                continue
            for item in group:
                self._add_scene(item, clips.get(item.clip), settings.signing_speed)
        self._scenes.append(Scene(self.duration_s))
        self.items = [
            replace(
                timed_item,
                problem=problems.get(item.clip),
                is_uncertain=has_overlap(item.span, plan.uncertain_spans),
            )
            for timed_item, item in zip(self.items, plan.items, strict=True)
        ]
        self.has_fingerspelling = any(cue.symbol for cue in self.cues)
        """Whether any cue needs the hand close-up."""

    def advance(self, position_s: float, elapsed_s: float, is_replay: bool = False) -> float:
        """Return the position after `elapsed_s`, never skipping an entire sign or hold."""
        is_slowed = is_replay and position_s < self.duration_s
        target_s = position_s + elapsed_s * (REPLAY_SPEED if is_slowed else 1.0)
        next_index = bisect.bisect_right(self.cues, position_s, key=lambda cue: cue.required_from_s)
        if next_index < len(self.cues) and target_s >= self.cues[next_index].end_s:
            return self.cues[next_index].required_from_s
        return target_s

    def find_cue(self, position_s: float) -> Cue | None:
        """Return the last cue that starts at or before `position_s`. It may have ended."""
        started_count = bisect.bisect_right(self.cues, position_s, key=lambda cue: cue.start_s)
        return self.cues[started_count - 1] if started_count else None

    def find_scene(self, position_s: float) -> Scene:
        started_count = bisect.bisect_right(
            self._scenes, position_s, key=lambda scene: scene.start_s
        )
        return self._scenes[max(0, started_count - 1)]

    def _add_signing(
        self, items: Sequence[PlanItem], dictionary: SignDictionary, settings: Settings
    ) -> None:
        origin_s = now_s = self.duration_s
        steps = [segment.step for item in items for segment in item.segments]
        if not steps:
            self.items += [TimedItem(i.text, i.kind, i.gloss, now_s, now_s) for i in items]
            return
        schedule = Schedule(dictionary, steps, settings.signing_speed, settings.spelling_speed)
        timings = enumerate(schedule.timings)
        for item in items:
            item_start_s = now_s
            for segment, (index, timing) in zip(item.segments, timings, strict=False):
                name = segment.step.name
                is_spelled = name.startswith(_SPELLING_PREFIXES)
                now_s = origin_s + timing.end_s
                cue = Cue(
                    origin_s + timing.start_s,
                    origin_s + (timing.hold_s if is_spelled else timing.stroke_s),
                    now_s,
                    item.span,
                    segment.span,
                    name.partition(" ")[2] if is_spelled else "",
                    index,
                )
                self.cues.append(cue)
            self.items.append(TimedItem(item.text, item.kind, item.gloss, item_start_s, now_s))
        self._scenes.append(Scene(origin_s, schedule))
        self.duration_s += schedule.duration_s

    def _add_scene(self, item: PlanItem, clip: Clip | None, speed: float) -> None:
        start_s = self.duration_s
        duration_s = (
            clip.duration_s if clip else CAPTION_WORD_DURATION_S * len(item.text.split())
        ) / speed
        self.duration_s += duration_s
        self._scenes.append(Scene(start_s, clip, speed))
        self.cues.append(Cue(start_s, start_s, self.duration_s, item.span, item.span))
        self.items.append(TimedItem(item.text, item.kind, item.gloss, start_s, self.duration_s))


def _open_clips(plan: Plan) -> tuple[dict[Path | None, Clip], dict[Path | None, str]]:
    clips: dict[Path | None, Clip] = {}
    problems: dict[Path | None, str] = {}
    for path in dict.fromkeys(item.clip for item in plan.items if item.clip):
        try:
            clips[path] = open_clip(path)
        except UserError as problem:
            problems[path] = str(problem)
    return clips, problems


def _convert_to_spelling(item: PlanItem) -> PlanItem:
    gloss = "".join(segment.step.name.partition(" ")[2] for segment in item.segments)
    return replace(item, kind="spelled" if item.segments else "caption", gloss=gloss or None)


def _has_non_ascii_text(item: PlanItem) -> bool:
    """Return whether `item` has alphanumerics outside ASCII, which cannot be fingerspelled."""
    return any(character.isalnum() and not character.isascii() for character in item.text)
