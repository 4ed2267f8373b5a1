"""Evaluate language ID on held-out speakers: evaluate_languages.py SPEECH CACHE [--size tiny].

The bundled models were trained on those speakers, so this fits new ones in CACHE on the tuning
speakers. It reports each system alone; then the full recognizer with the factory vocabulary
(rejections, captions and the CPU time of identification); then a language that a site adds.
"""

import argparse
import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from unittest import mock

import jiwer
import numpy as np

from datasets.language_samples import CLEAN, NOISY, SYNTHESIZED, list_language_trials
from datasets.recognition_tasks import Corpus, Trial, make_recorded_entries
from fit_languages import (
    compute_group_scores,
    fit_fusion,
    fit_models,
    load_clips,
    parse_arguments,
    score_clip,
)
from fit_phones import transcribe_phones
from signbox.backends.moonshine.model import get_model_name
from signbox.backends.registry import load_best_model
from signbox.recognition.language import parameters
from signbox.recognition.language.identifier import LanguageIdentifier
from signbox.recognition.language.phone_recognizer import PAUSE
from signbox.recognition.language.scorers import (
    ENGLISH,
    GROUPS,
    OTHER,
    SYSTEMS,
    LanguageScorers,
    get_group_indices,
)
from signbox.recognition.recognizer import Recognizer
from signbox.vocabulary.model import Vocabulary
from signbox.vocabulary.storage.store import load_factory_vocabulary


def evaluate_single_systems(arguments: argparse.Namespace) -> None:
    """Evaluate each system and combination with its own fusion, fitted on the tuning speakers."""
    tuning = load_clips(arguments, "tuning")
    folds_path = parameters.PARAMETER_DIRECTORY / "folds.npy"
    if not folds_path.exists():
        parameters.PARAMETER_DIRECTORY.mkdir(exist_ok=True)
        np.save(folds_path, fit_models(tuning, get_model_name(arguments.size)))
    real_indices = [
        clip_index for clip_index, clip in enumerate(tuning) if clip.label.condition != SYNTHESIZED
    ]
    fold_scores = np.load(folds_path)[:, real_indices]
    groups = get_group_indices([tuning[clip_index].label.language for clip_index in real_indices])
    scorers, other_index = LanguageScorers(get_model_name(arguments.size)), GROUPS.index(OTHER)
    held_out = [clip for clip in load_clips(arguments, "aside") if clip.label.group == "languages"]
    for condition in (CLEAN, NOISY):
        clips = [clip for clip in held_out if clip.label.condition == condition]
        scores = np.stack([score_clip(clip, scorers) for clip in clips], axis=1)
        true_groups = get_group_indices([clip.label.language for clip in clips])
        indices = range(len(scores))
        for subset in dict.fromkeys([*zip(indices), (0, 1, 2), tuple(indices)]):
            fusion = fit_fusion(fold_scores[subset,], scorers.classes, groups)
            fused = compute_group_scores(scores[subset,], scorers.classes, *fusion)
            five_way_matches = fused[:, : other_index + 1].argmax(axis=1) == true_groups
            four_way_matches = (fused[:, :other_index].argmax(axis=1) == true_groups)[
                true_groups < other_index
            ]
            cells = (
                f"{sum(matches)} of {len(matches)}, {matches.mean():.1%}"
                for matches in (five_way_matches, four_way_matches)
            )
            names = " + ".join(SYSTEMS[index] for index in subset)
            print(f"{condition}, {names}:", "; among the four ".join(cells), flush=True)


def evaluate_recognizer(
    recognizer: Recognizer, group: str, trials: Sequence[tuple[str, Trial]]
) -> None:
    counts_by_language, cpu_s = defaultdict(Counter), Counter()

    def wrap_with_timer(owner, name):
        function = getattr(owner, name)

        def time_call(*arguments):
            if name == "identify":
                _ = arguments[1].encoding  # not timed: recognition also requires the encoding
            start_s = time.process_time()
            return_value = function(*arguments)
            cpu_s[name] += time.process_time() - start_s
            return return_value

        return mock.patch.object(owner, name, time_call)

    with (
        wrap_with_timer(LanguageIdentifier, "identify"),
        wrap_with_timer(LanguageIdentifier, "_run_all_systems"),
        mock.patch.object(
            recognizer, "_recognize_foreign", wraps=recognizer._recognize_foreign
        ) as rejection_spy,
    ):
        for language, trial in trials:
            speech = trial.load_speech()
            rejection_count = rejection_spy.call_count
            start_s = time.process_time()
            result = recognizer.recognize(speech)
            cpu_s["all"] += time.process_time() - start_s
            outcomes = ["clips", result.rejection_reason or "captioned", f"named {result.language}"]
            counts_by_language[language].update(outcomes)
            counts_by_language[language]["refused by language"] += (
                rejection_spy.call_count > rejection_count
            )
    for language, counts in counts_by_language.items():
        print(f"{group}, {language}:", ", ".join(f"{n} {name}" for name, n in counts.items()))
    correct_count = sum(
        counts[f"named {n if n in GROUPS else OTHER}"] for n, counts in counts_by_language.items()
    )
    times = ", ".join(f"{name} {1000 * s / len(trials):.1f} ms" for name, s in cpu_s.items())
    print(f"{group}: {correct_count} of {len(trials)} named rightly; {times}", flush=True)


def evaluate_phones(corpus: Corpus, *, use_model: bool) -> None:
    """Print the phone error rate against espeak-ng, on every fifth sentence of the 4 languages."""
    trials = [pair for pair in list_language_trials(corpus, "languages") if pair[0] in GROUPS][::5]
    references = [
        " ".join(p for p in transcribe_phones(t.text, name) if p != PAUSE) for name, t in trials
    ]
    recognizer = Recognizer(Vocabulary(), model=load_best_model() if use_model else None)
    hypotheses = [
        " ".join(p.symbol for p in recognizer.recognize_phones(t.load_speech())) for _, t in trials
    ]
    print(f"phone errors, {use_model=}: {jiwer.wer(references, hypotheses):.0%}")


def evaluate_site_language(corpus: Corpus) -> None:
    """Enroll half of the Arabic words; test unenrolled speakers on sequences from each half."""
    recordings, rng = corpus.list_staff_trials(range(1, 2)), random.Random(0)
    enrolled_words = sorted({trial.text for trial in recordings})[::2]
    trials_by_speaker = defaultdict(list)
    for trial in corpus.list_unenrolled_trials():
        trials_by_speaker[
            "its words" if trial.text in enrolled_words else "other words", trial.speaker
        ].append(trial)
    trials = defaultdict(list)
    trials["other languages"] = [trial for _, trial in build_trial_groups(corpus)["foreign"][::2]]
    for (group, _), words in trials_by_speaker.items():
        for first, *rest in (rng.sample(words, count) for count in (3, 3, 4, 5)):
            text = " ".join(trial.text for trial in (first, *rest))
            trials[group].append(
                replace(first, text=text, following_paths=tuple(t.path for t in rest))
            )
    for code in ("ar", "apc"):  # Whisper has no code for Levantine Arabic (apc)
        entries = make_recorded_entries(
            [trial for trial in recordings if trial.text in enrolled_words], code
        )
        recognizer = Recognizer(Vocabulary(entries), load_best_model())
        for group, group_trials in trials.items():
            counts = Counter(clips=len(group_trials))
            for trial in group_trials:
                result = recognizer.recognize(trial.load_speech())
                counts["named so"] += result.language == code
                if result.text:
                    is_correct = result.text == trial.text
                    counts[
                        "right" if is_correct else f"captioned otherwise in {result.language}"
                    ] += 1
            print(f"recorded as {code}, {group}: {dict(counts)}", flush=True)


def build_trial_groups(corpus: Corpus) -> dict[str, list[tuple[str, Trial]]]:
    pairs = list_language_trials(corpus, "languages")
    return {
        "foreign": [pair for pair in pairs if pair[0] != ENGLISH],
        "English": [pair for pair in pairs if pair[0] == ENGLISH],
        "sentences": list_language_trials(corpus, "sentences"),
        "English in noise": [
            (ENGLISH, t) for t in corpus.add_babble(corpus.list_trials("sentences"))
        ],
        "connected": list_language_trials(corpus, "connected")[::2],
        "commands": list_language_trials(corpus, "commands")[::6],
    }


def main() -> None:
    arguments = parse_arguments(__doc__)
    os.environ["SIGNBOX_MODEL"] = arguments.size
    parameters.PARAMETER_DIRECTORY = arguments.cache / f"{arguments.size}-fitted"
    evaluate_single_systems(arguments)
    corpus = Corpus(arguments.speech, "aside")
    evaluate_phones(corpus, use_model=True)
    if arguments.size == "tiny":
        evaluate_phones(corpus, use_model=False)
    recognizer = Recognizer(load_factory_vocabulary(), load_best_model())
    recognizer.warm_up()
    for group, trials in build_trial_groups(corpus).items():
        evaluate_recognizer(recognizer, group, trials)
    evaluate_site_language(corpus)


if __name__ == "__main__":
    main()
