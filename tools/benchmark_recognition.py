"""Score the recognizer and its peers on the same clips in one run.

benchmark_recognition.py SPEECH [--tasks NAME...] [--peers] [--systems] [--no-model]

The peers require the packages in peers/requirements.txt.
"""

import argparse
import functools
import importlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from datasets.recognition_tasks import Corpus, RecognitionTask, build_vocabulary
from signbox.audio.synthesis import convert_to_ipa
from signbox.backends.registry import load_best_model
from signbox.core.text_normalization import normalize_letters
from signbox.evaluation.metrics import compute_metrics
from signbox.notation.dictionary import load_dictionary
from signbox.planning.planner import Planner
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import Recognition
from signbox.recognition.templates.spelling_variants import make_comparison_key

PEERS = ("pocketsphinx_grammar", "whisper_tiny", "moonshine_base", "local_wake", "librosa_dtw")
_pronounce_cached = functools.cache(convert_to_ipa)


def is_match(reference: str, hypothesis: str) -> bool:
    """Return whether `hypothesis` equals `reference` or is a homophone of it."""
    if make_comparison_key(reference) == make_comparison_key(hypothesis):
        return True
    return (
        bool(reference and hypothesis)
        and (reference + hypothesis).isascii()
        and _pronounce_cached(reference) == _pronounce_cached(hypothesis)
    )


def format_metric(task: RecognitionTask, hypotheses: Sequence[str]) -> str:
    references = [trial.text for trial in task.trials]
    if task.metric == "WER":
        metrics = compute_metrics(references, hypotheses, is_free_text=not task.only_vocabulary)
        return f"{metrics.word_error_rate:.1%} WER"
    matches = [is_match(*pair) for pair in zip(references, hypotheses, strict=True)]
    errors = [
        bool(text) and not is_correct for text, is_correct in zip(hypotheses, matches, strict=True)
    ]
    entry_matches = [
        is_correct for text, is_correct in zip(references, matches, strict=True) if text
    ]
    entry_summary = (
        f", {np.mean(entry_matches):.1%} of entries"
        if 0 < len(entry_matches) < len(references)
        else ""
    )
    return f"{np.mean(matches):.1%} right{entry_summary}, {np.mean(errors):.1%} wrong"


def format_details(task: RecognitionTask, results: Sequence[Recognition]) -> str:
    """Return the secondary metrics that have a target for `task`."""
    pairs = list(zip(task.trials, results, strict=True))
    reasons = [
        result.rejection_reason for trial, result in pairs if trial.text and result.rejection_reason
    ]
    notes = [f"{reasons.count(reason)} {reason}" for reason in sorted(set(reasons))]
    marked = [
        (any(word.is_uncertain for word in r.words), is_match(t.text, r.text)) for t, r in pairs
    ]
    if task.metric == "accuracy":
        notes.append(
            f"uncertain: {marked.count((True, True))} right, {marked.count((True, False))} wrong"
        )
    if task.name in ("staff", "strangers"):
        speaker_matches = [
            (t.speaker if task.name == "staff" else None) == r.speaker for t, r in pairs
        ]
        notes.append(f"speaker right {np.mean(speaker_matches):.1%}")
    if task.name in ("open words", "open long words"):
        vocabulary = build_vocabulary(task)
        planner = Planner(load_dictionary(), vocabulary)
        known_words = {e.word for e in vocabulary.entries}

        def get_signs(words):
            items = planner.plan_words(words).items
            return {item.gloss or item.text for item in items if item.kind in ("sign", "number")}

        for name, is_known in (("outside", False), ("inside", True)):
            wrong_signs = [
                not is_match(t.text, r.text)
                and bool(
                    get_signs((w.text, w.is_uncertain) for w in r.words)
                    - get_signs([(t.text, False)])
                )
                for t, r in pairs
                if (t.text in known_words) == is_known
            ]
            notes.append(
                f"another word's sign for {sum(wrong_signs)} of {len(wrong_signs)} {name} it"
            )
    if task.name == "site terms":
        terms = {normalize_letters(entry.word) for entry in task.entries}
        reference_terms, recognized_terms = (
            Counter(
                (index, word)
                for index, item in enumerate(items)
                for word in map(normalize_letters, item.text.split())
                if word in terms
            )
            for items in (task.trials, results)
        )
        notes.append(
            f"{(reference_terms & recognized_terms).total()} of {reference_terms.total()} "
            "terms found; "
            f"{(recognized_terms - reference_terms).total()} crept in, from a list of {len(terms)}"
        )
    if task.metric == "accuracy":
        displayed = [(r.words[0].confidence, is_match(t.text, r.text)) for t, r in pairs if r.words]
        if displayed:
            confidence, precision = np.mean(displayed, axis=0)
            notes.append(f"mean confidence {confidence:.1%} for {precision:.1%} right")
    return "; ".join(notes)


def create_peers(task: RecognitionTask, names: Sequence[str]) -> dict[str, Callable]:
    is_recorded = any(entry.recordings for entry in task.entries)
    is_english = all(entry.language == "en" for entry in task.entries)
    peers = {}
    for name in names:
        module = importlib.import_module(f"peers.{name}")
        is_applicable = (
            "recordings" if is_recorded else "text"
        ) == module.INPUT_KIND and is_english
        if is_applicable and task.metric == "accuracy" and task.only_vocabulary:
            peers[name] = module.create_recognizer(task.entries)
        elif is_applicable and task.metric == "WER" and task.only_vocabulary == ("grammar" in name):
            # A transcriber's "15217" cannot be scored fairly against a sequence of entries.
            options = {"connected": True} if task.only_vocabulary else {}
            peers[name] = module.create_recognizer(task.entries, **options)
    return peers


def run_task(task: RecognitionTask, arguments: argparse.Namespace) -> None:
    recognizer = Recognizer(
        build_vocabulary(task),
        model=None if arguments.no_model else load_best_model(),
        only_vocabulary=task.only_vocabulary,
    )
    recognizer.warm_up()
    peers = {} if arguments.peers is None else create_peers(task, arguments.peers or PEERS)
    results, hypotheses, cpu_s = [], defaultdict(list), defaultdict(float)

    def time_call(name, function, audio):
        start_s = time.process_time()
        result = function(audio)
        cpu_s[name] += time.process_time() - start_s
        return result

    recognize = functools.partial(recognizer.recognize, with_systems=arguments.systems)
    for trial in tqdm(task.trials, task.name, disable=None, leave=False):
        speech = trial.load_speech()
        results.append(time_call("signbox", recognize, speech))
        hypotheses["signbox"].append(results[-1].text)
        for name, peer in peers.items():
            hypotheses[name].append(time_call(name, peer, speech.samples_16khz))
        if arguments.errors and not is_match(trial.text, results[-1].text):
            print(
                " ",
                trial.path and trial.path.name,
                trial.text,
                "->",
                results[-1].text or results[-1].rejection_reason,
            )
    print(f"{task.name} ({len(results)} clips): {format_details(task, results)}")
    for name, texts in hypotheses.items():
        print(
            f"    {name}: {format_metric(task, texts)}; "
            f"{1000 * cpu_s[name] / len(texts):.0f} ms CPU"
        )
    for system in dict.fromkeys(name for result in results for name in result.system_outputs):
        print(
            f"      {system}: "
            f"{format_metric(task, [r.system_outputs.get(system, '') for r in results])}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--part", choices=["aside", "tuning"], default="aside")
    parser.add_argument("--tasks", nargs="+", metavar="NAME")
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="all, unless some are named")
    parser.add_argument("--systems", action="store_true", help="each system alone; it adds time")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--errors", action="store_true", help="list the clips that were wrong")
    arguments = parser.parse_args()
    tasks = Corpus(arguments.speech, arguments.part).build_tasks()
    for name in arguments.tasks or tasks:
        run_task(replace(tasks[name], trials=tasks[name].trials[:: arguments.every]), arguments)


if __name__ == "__main__":
    main()
