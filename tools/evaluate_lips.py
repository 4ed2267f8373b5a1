"""Evaluate lip reading on one speaker's digits, alone and combined with audio in babble noise.

    python tools/evaluate_lips.py LIPS SPEECH WORK

LIPS contains GRID sentences and their words.csv. SPEECH/sentences supplies the babble. Each word is
cut into a separate video under WORK and padded with silence and a frozen frame, because in GRID the
following word leaks the digit.
"""

import argparse
import csv
import zlib
from collections import Counter
from pathlib import Path

import av
import numpy as np

from signbox.audio.files import read_speech
from signbox.audio.speech import MODEL_RATE_HZ, Resampler
from signbox.backends.registry import load_best_model
from signbox.lipreading.enrollment import train_lip_reader
from signbox.lipreading.rescorer import LipRescorer
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.templates.spelling_variants import make_comparison_key
from signbox.vision.mouth_track import MouthTrack
from signbox.vision.video_tracking import decode_frames, get_shared_tracker
from signbox.vocabulary.formats.directory_reader import read_vocabulary

DIGITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
RECORDINGS_PER_WORD = 5
FRAME_RATE_HZ = 25
PADDING_S = 0.32
MARGIN_S = 0.02
TALKER_COUNT = 6
UNKNOWN_WORD_COUNT = 40
OCCLUDED_CLIP_COUNT = 20


def is_held_out(row):
    return zlib.crc32(row["path"].encode()) % 2 == 1


def get_word_span(row):
    return float(row["start_s"]) - MARGIN_S, float(row["end_s"]) + MARGIN_S


def compute_frame_indices(row):
    """Return the index in the sentence video of each frame of the padded word video."""
    start_s, end_s = get_word_span(row)
    times_s = np.arange(start_s - PADDING_S, end_s + PADDING_S, 1 / FRAME_RATE_HZ)
    return np.rint(times_s.clip(start_s, end_s) * FRAME_RATE_HZ).astype(int)


def load_word_audio(lips_directory, row):
    word = read_speech(lips_directory / row["path"]).crop(*get_word_span(row)).samples_16khz
    word = word * np.minimum(np.bartlett(len(word)) * len(word) / (0.02 * MODEL_RATE_HZ), 1)
    samples = np.pad(word, round(PADDING_S * MODEL_RATE_HZ))
    return np.float32(samples + np.random.default_rng(0).normal(0, 3e-4, len(samples)))


def write_video(lips_directory, row, output_path):
    output_path.parent.mkdir(parents=True, exist_ok=True)
    images = [image for _, image in decode_frames(lips_directory / row["path"])]
    with av.open(output_path, "w") as container:
        video = container.add_stream("libx264", FRAME_RATE_HZ, {"preset": "ultrafast", "crf": "18"})
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        audio = container.add_stream("aac", MODEL_RATE_HZ, layout="mono")
        for index in compute_frame_indices(row):
            container.mux(video.encode(av.VideoFrame.from_ndarray(images[index], "rgb24")))
        frame = av.AudioFrame.from_ndarray(
            load_word_audio(lips_directory, row)[None], "flt", "mono"
        )
        frame.sample_rate, frame.pts = MODEL_RATE_HZ, 0
        container.mux([*audio.encode(frame), *audio.encode(), *video.encode()])


def load_mouth_track(lips_directory, row, work_directory, transform=np.asarray):
    """Return the word's track. Each frame is tracked once; frozen frames repeat its features."""
    cache_path = work_directory / f"{row['path']}-{row['word']}-{transform.__name__}.npz"
    if not cache_path.exists():
        first_s, last_s = float(row["start_s"]) - 0.16, float(row["end_s"]) + 0.08
        tracker, mouths = get_shared_tracker(), []
        for time_s, image in decode_frames(lips_directory / row["path"]):
            if time_s > last_s:
                break
            if time_s >= first_s and (mouth := tracker.track_mouth(transform(image), time_s)):
                mouths.append((time_s, mouth))
        np.savez(cache_path, **MouthTrack.from_observations(mouths)._asdict())
    track = MouthTrack(**np.load(cache_path))
    output_indices, source_indices = np.nonzero(
        compute_frame_indices(row)[:, None] == np.rint(track.times_s * FRAME_RATE_HZ)
    )
    return MouthTrack(
        output_indices / FRAME_RATE_HZ, track.shapes[source_indices], track.textures[source_indices]
    )


def paint_mask(image):
    image[196:250, 130:230] = 150, 190, 230
    return image


def mask_half_mouth(image):
    image[200:232, 155:205] = image[112:128, 155:205].repeat(2, axis=0)  # forehead pixels
    return image


def copy_face(image):
    return np.hstack([image[:, 80:280]] * 2)


def prepare_vocabulary(lips_directory, work_directory, use_held_out):
    """Create WORK/vocabulary. Return the test rows: digits, then out-of-vocabulary words."""
    with (lips_directory / "words.csv").open() as file:
        rows = list(csv.DictReader(file))
    rows.sort(key=lambda row: zlib.crc32(f"{row['word']} {row['start_s']} {row['path']}".encode()))
    enrolled = []
    for digit in DIGITS:
        for row in [row for row in rows if row["word"] == digit and not is_held_out(row)][
            :RECORDINGS_PER_WORD
        ]:
            output_path = work_directory / "vocabulary/recordings" / digit / "s1" / row["path"]
            if not output_path.exists():
                write_video(lips_directory, row, output_path)
            enrolled.append(row)
    (work_directory / "vocabulary/vocabulary.csv").write_text("\n".join(["word", *DIGITS, ""]))
    rows = [row for row in rows if is_held_out(row) == use_held_out and row not in enrolled]
    unknown_rows = [row for row in rows if row["word"] not in DIGITS and len(row["word"]) > 2]
    return [row for row in rows if row["word"] in DIGITS] + unknown_rows[:UNKNOWN_WORD_COUNT]


def read_talkers(speech):
    paths = sorted(speech.glob("sentences/*.flac"))
    clips = [read_speech(path).samples_16khz for path in paths[:: len(paths) // (2 * TALKER_COUNT)]]
    return [samples / samples.std() for samples in clips]


def add_babble(samples, talkers, snr_db, seed):
    """Mix in babble at `snr_db`, measured on the word without its padding."""
    rng, length = np.random.default_rng(seed), len(samples)
    selected = [talkers[n] for n in rng.choice(len(talkers), TALKER_COUNT, replace=False)]
    babble = sum(
        np.resize(np.roll(talker, rng.integers(len(talker))), length) for talker in selected
    )
    padding = round(PADDING_S * MODEL_RATE_HZ)
    level = samples[padding:-padding].std() / 10 ** (snr_db / 20)
    mixed = np.float32(samples + babble * level / babble.std())
    return make_normalized_speech(mixed)


def make_normalized_speech(samples):
    return Resampler(MODEL_RATE_HZ).push(0.7 / np.abs(samples).max() * samples, is_last=True)


class CachingRecognizer(Recognizer):
    """Recognizer that encodes a clip once for both trials, with and without lip reading."""

    _cached = None, []

    def _iter_utterances(self, chunks, cancellation):
        speech = chunks[0].speech if chunks else None
        if self._cached[0] is not speech:
            self._cached = speech, list(super()._iter_utterances(chunks, cancellation))
        return self._cached[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("lips", "speech", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tuning", action="store_true", help="not the clips kept aside")
    parser.add_argument("--only-vocabulary", action="store_true")
    parser.add_argument("--snr", type=float, nargs="+", default=[-5, np.inf], metavar="DB")
    arguments = parser.parse_args()
    lips_directory, work_directory = arguments.lips, arguments.work
    rows = prepare_vocabulary(lips_directory, work_directory, not arguments.tuning)
    vocabulary = read_vocabulary(work_directory / "vocabulary")
    lip_reader, _ = train_lip_reader(vocabulary)
    recognizer = CachingRecognizer(
        vocabulary, load_best_model(), only_vocabulary=arguments.only_vocabulary
    )
    talkers = read_talkers(arguments.speech)
    tracks = [load_mouth_track(lips_directory, row, work_directory) for row in rows]

    def print_outcomes(condition, texts):
        counts = Counter()
        for row, text in zip(rows, texts, strict=True):
            is_correct = make_comparison_key(text) == make_comparison_key(row["word"])
            outcome = "right" if is_correct else "wrong" if text else "nothing"
            counts["digits" if row["word"] in DIGITS else "other words", outcome] += 1
        cells = (f"{kind} {outcome} {count}" for (kind, outcome), count in sorted(counts.items()))
        print(f"{condition}: {', '.join(cells)}", flush=True)

    print_outcomes(
        "lips alone",
        [min(costs, key=costs.get, default="") for costs in map(lip_reader.compute_costs, tracks)],
    )
    for transform in (paint_mask, mask_half_mouth, copy_face):
        has_costs = [
            bool(
                lip_reader.compute_costs(
                    load_mouth_track(lips_directory, row, work_directory, transform)
                )
            )
            for row in rows[:OCCLUDED_CLIP_COUNT]
        ]
        print(
            f"{transform.__name__}: the lips voted in {sum(has_costs)} of {len(has_costs)}",
            flush=True,
        )
    for snr_db in arguments.snr:
        audio_texts, audiovisual_texts = [], []
        for seed, (row, track) in enumerate(zip(rows, tracks, strict=True)):
            speech = add_babble(load_word_audio(lips_directory, row), talkers, snr_db, seed)
            audio_texts.append(recognizer.recognize(speech).text)
            audiovisual_texts.append(
                recognizer.recognize(speech, rescorer=LipRescorer(lip_reader, track, speech)).text
            )
        print_outcomes(f"{snr_db} dB, sound", audio_texts)
        print_outcomes(f"{snr_db} dB, sound and lips", audiovisual_texts)


if __name__ == "__main__":
    main()
