import itertools
import random

import pytest
from PIL import Image

from signbox.media.clip_cache import STILL_DURATION_S, Clip
from signbox.notation.dictionary import load_dictionary
from signbox.notation.schedule import Schedule
from signbox.planning.planner import Planner
from signbox.playback.timeline import CAPTION_WORD_DURATION_S, REPLAY_SPEED, Timeline
from signbox.screen.widgets.avatar_view import AvatarView
from signbox.settings import Settings
from signbox.vocabulary.model import Vocabulary

DICTIONARY = load_dictionary()


def make_timeline(text, clips=(), **settings):
    vocabulary = Vocabulary(clips={path.stem: path for path in clips})
    return Timeline(Planner(DICTIONARY, vocabulary).plan(text), DICTIONARY, Settings(**settings))


def simulate_playback(timeline, frame_durations, is_replay=False):
    positions = [0.0]
    while positions[-1] < timeline.duration_s:
        positions.append(timeline.advance(positions[-1], next(frame_durations), is_replay))
    return positions


def test_timeline_uses_one_schedule_across_omitted_words():
    timeline = make_timeline("Thank you, the name is Zoe")
    sources = {timeline.find_scene(cue.required_from_s).source for cue in timeline.cues}
    assert [type(source) for source in sources] == [Schedule]
    assert all(a.end_s == b.start_s for a, b in itertools.pairwise(timeline.items))
    assert [item.text for item in timeline.items if item.start_s == item.end_s] == ["the", "is"]
    assert [cue.symbol for cue in timeline.cues if cue.symbol] == ["Z", "O", "E"]
    assert timeline.find_scene(timeline.duration_s).source is None


def test_image_clip_gets_scene_between_signs(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "locker.png")
    timeline = make_timeline("your locker please", [tmp_path / "locker.png"])
    sources = [type(timeline.find_scene(item.start_s).source) for item in timeline.items]
    assert sources == [Schedule, Clip, Schedule]
    assert timeline.items[1].end_s - timeline.items[1].start_s == pytest.approx(STILL_DURATION_S)


def test_unreadable_clip_is_reported_and_fingerspelled(tmp_path):
    (tmp_path / "locker.mp4").touch()
    timeline = make_timeline("locker locker", [tmp_path / "locker.mp4"])
    assert timeline.problems == ("locker.mp4: the file is empty",)
    assert {(item.kind, item.problem) for item in timeline.items} == {
        ("spelled", *timeline.problems)
    }
    assert "".join(cue.symbol for cue in timeline.cues) == "LOCKERLOCKER"


@pytest.mark.parametrize("text", ["कृपया रुकिए", "the the"])
def test_caption_only_timeline_has_reading_duration(text):
    assert make_timeline(text).duration_s == pytest.approx(2 * CAPTION_WORD_DURATION_S)


def test_unspellable_word_has_reading_duration():
    item = make_timeline("hello محمد please").items[1]
    assert item.end_s - item.start_s == pytest.approx(CAPTION_WORD_DURATION_S)


def test_speed_settings_scale_durations():
    assert (
        make_timeline("hello", signing_speed=2.0).duration_s
        < 0.6 * make_timeline("hello").duration_s
    )
    letter = make_timeline("Okonkwo", spelling_speed=4.0).cues[2]
    assert letter.end_s - letter.start_s == pytest.approx(1 / 4)


@pytest.mark.parametrize("frame_rate", [60, 25, 8])
def test_playback_duration_is_independent_of_frame_rate(frame_rate):
    timeline = make_timeline("Please wait here, Okonkwo")
    frame_count = len(simulate_playback(timeline, itertools.repeat(1 / frame_rate))) - 1
    assert frame_count == pytest.approx(timeline.duration_s * frame_rate, abs=1)


def test_replay_runs_at_replay_speed():
    timeline = make_timeline("Please wait")
    frame_count = len(simulate_playback(timeline, itertools.repeat(0.04), is_replay=True)) - 1
    assert frame_count == pytest.approx(timeline.duration_s / 0.04 / REPLAY_SPEED, abs=1)


@pytest.mark.parametrize("seed", range(20))
def test_advance_skips_no_cue_after_stall(seed):
    rng = random.Random(seed)
    timeline = make_timeline("Not here, Jazzlyn", spelling_speed=rng.uniform(1, 5))
    stalls = (rng.choice([0.04, 0.3, 5]) * rng.random() for _ in itertools.count())
    positions = simulate_playback(timeline, stalls)
    assert positions == sorted(positions)
    timings = timeline.find_scene(0).source.timings
    for cue, timing in zip(timeline.cues, timings, strict=True):
        from_s = timing.hold_s if cue.symbol else timing.stroke_s
        assert any(from_s <= position < timing.end_s for position in positions)


def test_directional_sign_is_not_mirrored_when_left_handed():
    def measure_displacement(left_handed):
        timeline = make_timeline("turn left")
        view, scene = AvatarView(Settings(left_handed=left_handed)), timeline.find_scene(0)
        timing = scene.source.timings[-1]
        start, end = (
            view.get_frame(scene, time_s).pose for time_s in (timing.stroke_s, timing.hold_s)
        )
        displacement = sum(
            end.compute_arm_points(hand)[0][9, 0] - start.compute_arm_points(hand)[0][9, 0]
            for hand in (0, 1)
        )
        return -displacement if left_handed else displacement  # the avatar is drawn mirrored

    assert measure_displacement(left_handed=True) * measure_displacement(left_handed=False) > 25
