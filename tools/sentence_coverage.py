"""Count the words of sentences that are planned as a sign or a number, and time the planner.

    python tools/sentence_coverage.py tools/sentences/*.txt [--plans]

A file has one sentence per line. Content words are those that do not match FUNCTION_WORD_PATTERN.
That list is independent of the planner's, so making a word caption-only cannot raise the coverage.
"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

from signbox.notation.dictionary import load_dictionary
from signbox.planning.plan import PlanItem
from signbox.planning.planner import Planner
from signbox.vocabulary.model import Vocabulary

FUNCTION_WORD_PATTERN = re.compile(
    r"(a|an|the|this|that|these|those|there|some|any|i|me|my|you|your|he|him|his|she|her|it|its"
    r"|we|us|our|they|them|their|am|is|are|was|were|be|been|being|do|does|did|have|has|had|will"
    r"|would|can|could|shall|should|may|might|must|of|to|at|in|on|by|for|with|from|into|as"
    r"|and|or|but|so|if|than)('\w+)?"
)


def format_item(item: PlanItem) -> str:
    if item.kind == "caption":
        return f"({item.text})"
    return f"#{item.text.lower()}" if item.kind == "spelled" else str(item.gloss)


def report_coverage(planner: Planner, path: Path, print_plans: bool) -> None:
    sentences = [line for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    start_s = time.process_time()
    plans = [planner.plan(sentence) for sentence in sentences]
    mean_ms = 1000 * (time.process_time() - start_s) / len(plans)
    content_flags: list[bool] = []
    planned_flags: list[bool] = []
    spelled_counts: Counter[str] = Counter()
    for plan in plans:
        if print_plans:
            print(plan.caption, "=>", *map(format_item, plan.items))
        for item in plan.items:
            is_signed = item.kind in ("sign", "number")
            for word in item.text.lower().replace("’", "'").split():
                content_flags += [is_signed] * (not FUNCTION_WORD_PATTERN.fullmatch(word))
                planned_flags += [is_signed] * (item.kind != "caption")
                spelled_counts[word] += item.kind == "spelled"
    print(f"{path.name}: {len(plans)} sentences, {mean_ms:.1f} ms of CPU each")
    for name, flags in (
        ("content words", content_flags),
        ("words not left to the caption", planned_flags),
    ):
        print(f"  {name}: {sum(flags)} of {len(flags)} signed, {sum(flags) / len(flags):.1%}")
    print("  spelled:", *(f"{word} {count}," for word, count in (+spelled_counts).most_common()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--plans", action="store_true", help="print every plan, to read for senses")
    arguments = parser.parse_args()
    dictionary = load_dictionary()
    start_s = time.process_time()
    planner = Planner(dictionary, Vocabulary())
    startup_ms = 1000 * (time.process_time() - start_s)
    print(
        f"{len(dictionary.list_glosses())} signs; the planner starts in {startup_ms:.0f} ms of CPU"
    )
    for path in arguments.files:
        report_coverage(planner, path, arguments.plans)


if __name__ == "__main__":
    main()
