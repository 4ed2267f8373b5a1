"""Score each cepstral system without rejection, then connected digits and speaker ID."""

import argparse
import functools
import random
from collections.abc import Sequence
from pathlib import Path

import jiwer
import numpy as np

from datasets.recognition_tasks import Corpus, RecognitionTask, Trial, make_recorded_entries
from signbox.audio.files import read_speech
from signbox.audio.speech import MODEL_RATE_HZ, Resampler, Speech
from signbox.audio.synthesis import VOICES, synthesize_speech
from signbox.recognition.cepstral.features import Cepstra, extract_cepstra
from signbox.recognition.cepstral.scorers import (
    SYSTEMS,
    CepstralScorers,
    CepstralTemplate,
    fuse_costs,
)
from signbox.vocabulary.model import Entry

STRINGS_PER_SPEAKER = 20


@functools.cache
def compute_trial_cepstra(trial: Trial) -> Cepstra:
    return extract_cepstra(trial.load_speech())


def build_scorers(entries: Sequence[Entry]) -> CepstralScorers:
    examples = []
    for index, entry in enumerate(entries):
        for recording in entry.recordings:
            examples.append(
                CepstralTemplate(
                    index, compute_trial_cepstra(Trial(recording.path, "")), recording.speaker
                )
            )
        for voice in range(0 if entry.recordings else len(VOICES)):
            speech = synthesize_speech(entry.word, entry.language, voice)
            examples.append(CepstralTemplate(index, extract_cepstra(speech), is_synthesized=True))
    return CepstralScorers(examples)


def print_row(name: str, clip_count: int, rates: Sequence[float]) -> None:
    print(
        f"| {name} | {clip_count} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True
    )


def evaluate_isolated_words(task: RecognitionTask) -> None:
    scorers, matches = build_scorers(task.entries), []
    for trial in (trial for trial in task.trials if trial.text):
        scores = scorers.compute_costs(compute_trial_cepstra(trial), range(len(task.entries)))
        best_indices = [costs.argmin() for costs in (*scores.values(), fuse_costs(scores))]
        matches.append([task.entries[index].word == trial.text for index in best_indices])
    print_row(task.name, len(matches), np.mean(matches, axis=0))


def evaluate_speaker_id(staff: RecognitionTask, unenrolled: RecognitionTask) -> None:
    scorers = build_scorers(staff.entries)
    predictions = [scorers.identify_speaker(compute_trial_cepstra(trial)) for trial in staff.trials]
    accuracy = np.mean(
        [name == trial.speaker for name, trial in zip(predictions, staff.trials, strict=True)]
    )
    unknown_rate = np.mean(
        [
            scorers.identify_speaker(compute_trial_cepstra(trial)) is None
            for trial in unenrolled.trials
        ]
    )
    print(
        f"staff named rightly {accuracy:.1%}, unknown "
        f"{predictions.count(None) / len(predictions):.1%};",
        end=" ",
    )
    print(f"strangers unknown {unknown_rate:.1%}")


def compute_word_error_rates(
    entries: Sequence[Entry], strings: Sequence[tuple[str, Cepstra]]
) -> list[float]:
    scorers = build_scorers(entries)
    decoded = [scorers.decode(cepstra) for _, cepstra in strings]
    return [
        jiwer.wer(
            [text for text, _ in strings],
            [
                " ".join(entries[word.entry].word for word in results[name].words)
                for results in decoded
            ],
        )
        for name in SYSTEMS
    ]


def evaluate_digit_strings(corpus: Corpus) -> None:
    """Score strings of 3 to 7 held-out digits per speaker, with a pause at 1/3 of the joins."""
    enrolled = [trial for trial in corpus.list_all_trials("digits") if int(trial.path.stem[-1]) < 3]
    held_out = [trial for trial in corpus.list_trials("digits") if trial not in enrolled]
    rng, enrolled_wers, unenrolled_wers = random.Random(0), [], []
    pause = Resampler(MODEL_RATE_HZ).push(
        np.zeros(MODEL_RATE_HZ * 15 // 100, np.float32), is_last=True
    )
    for speaker in sorted({trial.speaker for trial in held_out}):
        strings, speaker_trials = [], [trial for trial in held_out if trial.speaker == speaker]
        for _ in range(STRINGS_PER_SPEAKER):
            trials, segments = rng.choices(speaker_trials, k=rng.randint(3, 7)), []
            for trial in trials:
                segments += [read_speech(trial.path)] + [pause] * (rng.random() < 1 / 3)
            strings.append(
                (" ".join(trial.text for trial in trials), extract_cepstra(Speech.join(segments)))
            )
        enrolled_wers.append(compute_word_error_rates(make_recorded_entries(enrolled), strings))
        unenrolled_wers.append(
            compute_word_error_rates(
                make_recorded_entries([t for t in enrolled if t.speaker != speaker]), strings
            )
        )
    print_row(
        "digit strings, staff (WER)",
        len(enrolled_wers) * STRINGS_PER_SPEAKER,
        np.mean(enrolled_wers, axis=0),
    )
    print_row(
        "digit strings, strangers (WER)",
        len(enrolled_wers) * STRINGS_PER_SPEAKER,
        np.mean(unenrolled_wers, axis=0),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the directory of speech sets")
    parser.add_argument("--part", choices=("aside", "tuning"), default="aside")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.speech, arguments.part)
    tasks = corpus.build_tasks()
    print("| task | clips |", " | ".join(SYSTEMS), "| fused |")
    for name in ("staff", "strangers", "commands", "commands in noise", "typed Arabic"):
        evaluate_isolated_words(tasks[name])
    evaluate_digit_strings(corpus)
    strings = [(trial.text, compute_trial_cepstra(trial)) for trial in tasks["connected"].trials]
    print_row(
        "connected (WER)",
        len(strings),
        compute_word_error_rates(tasks["connected"].entries, strings),
    )
    evaluate_speaker_id(tasks["staff"], tasks["strangers"])


if __name__ == "__main__":
    main()
