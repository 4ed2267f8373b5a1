"""Loader for the word forms, classes, idioms and sense rules in signs/english/."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from signbox.core import paths
from signbox.core.errors import UserError
from signbox.notation.entry_parser import read_text
from signbox.planning.english.inflection import inflect_noun, inflect_verb
from signbox.planning.english.patterns import (
    EXACT_FORM_PREFIX,
    ContextPattern,
    PatternElement,
    Tags,
    parse_context,
    parse_pattern,
)

Phrase = tuple[str, ...]
_OUTCOME_PATTERN = re.compile(r"sign|spell|omit|apart|number|yes|no|[A-Z][A-Z -]*")


@dataclass(frozen=True)
class Rule:
    """An `outcome` that applies if any of `contexts` matches, or if `contexts` is empty."""

    outcome: str
    contexts: tuple[ContextPattern, ...]


@dataclass(frozen=True)
class EnglishRules:
    """The parsed contents of signs/english/."""

    classes: Mapping[str, frozenset[str]]
    """The classes of each listed word."""
    bases: Mapping[str, frozenset[str]]
    """The base forms of each inflected form: "leaves" maps to "leaf" and "leave"."""
    idioms: Mapping[str, Sequence[tuple[PatternElement, ...]]]
    """Idiom patterns, keyed by first word."""
    senses: Mapping[Phrase, Sequence[Rule]]
    cues: Mapping[Phrase, Sequence[Rule]]

    def get_tags(self, key: str) -> Tags:
        return frozenset({key, EXACT_FORM_PREFIX + key}).union(
            self.classes.get(key, () if (key,) in self.senses else ["<unlisted>"]),
            self.bases.get(key, ()),
        )

    def matches_cue(self, name: str, token_tags: Sequence[Tags], start: int, stop: int) -> bool:
        """Return whether tokens [`start`, `stop`) match the cue `name` in cues.txt."""
        return evaluate_rules(self.cues[tuple(name.split())], token_tags, start, stop) == "yes"


def evaluate_rules(
    rules: Sequence[Rule], token_tags: Sequence[Tags], start: int, stop: int
) -> str | None:
    """Return the outcome of the first rule that matches tokens [`start`, `stop`), or None."""
    for rule in rules:
        if not rule.contexts or any(
            context.matches(token_tags, start, stop) for context in rule.contexts
        ):
            return rule.outcome
    return None


@cache
def load_english_rules(directory: Path = paths.SIGNS_DIRECTORY / "english") -> EnglishRules:
    """Load and cache the rules in `directory`.

    Raise `UserError` on an invalid rule, because skipping it could select a wrong sign.
    """
    classes, bases = _read_word_list(directory / "words.txt")
    idioms = defaultdict(list)
    for _, _, lines in _read_sections(directory / "idioms.txt"):
        for idiom in filter(None, map(parse_pattern, ",".join(lines).split(","))):
            for first_word in idiom[0].alternatives:
                idioms[first_word].append(idiom)
    senses: dict[Phrase, Sequence[Rule]] = {}
    for path in sorted(directory.glob("senses*.txt")):
        _read_rules(path, senses)
    return EnglishRules(
        classes, bases, dict(idioms), senses, _read_rules(directory / "cues.txt", {})
    )


def _read_sections(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    """Yield (source location, unindented header, indented lines) for each section in `path`."""
    text = re.sub(r"#.*", "", read_text(path))
    line_number, counted_offset = 1, 0
    for section in re.finditer(r"^(\S.*)((?:\n(?:[ \t].*)?$)*)", text, re.MULTILINE):
        line_number += text.count("\n", counted_offset, section.start())
        counted_offset = section.start()
        lines = [line.strip() for line in section[2].splitlines() if line.strip()]
        yield f"{path.name} line {line_number}", section[1].strip(), lines


def _read_word_list(path: Path) -> tuple[dict[str, frozenset[str]], dict[str, frozenset[str]]]:
    members: dict[str, set[str]] = defaultdict(set)
    bases: dict[str, set[str]] = defaultdict(set)
    forms: dict[str, set[str]] = defaultdict(set)
    for source_location, name, lines in _read_sections(path):
        for entry in " ".join(lines).split():
            if name in ("noun", "verb"):
                base = entry.partition("/")[0]
                members[f"<{name}>"].add(base)
                for form_class, form in (inflect_noun if name == "noun" else inflect_verb)(entry):
                    members[form_class].add(form)
                    bases[form].add(base)
                    forms[base].add(form)
                    if name == "noun":
                        members["<noun>"].add(form)
            elif entry.startswith("<"):
                if entry not in members:
                    raise UserError(
                        f"{source_location}: {name} uses {entry}, which is not listed above it"
                    )
                members[f"<{name}>"] |= members[entry]
            elif entry.endswith("+"):
                members[f"<{name}>"] |= {entry[:-1]} | forms[entry[:-1]]
            else:
                members[f"<{name}>"].add(entry)
    classes = defaultdict(set)
    for name, words in members.items():
        for word in words:
            classes[word].add(name)
    return (
        {word: frozenset(names) for word, names in classes.items()},
        {form: frozenset(base_forms) for form, base_forms in bases.items()},
    )


def _read_rules(
    path: Path, rules_by_phrase: dict[Phrase, Sequence[Rule]]
) -> dict[Phrase, Sequence[Rule]]:
    for source_location, header, lines in _read_sections(path):
        try:
            rules = [_parse_rule(line) for line in lines]
            for headword in map(str.strip, header.split(",")):
                phrase = tuple(headword.lower().split())
                if not phrase or phrase in rules_by_phrase:
                    raise ValueError(f'"{headword}" is empty or has rules already')
                rules_by_phrase[phrase] = rules
        except ValueError as error:
            raise UserError(f"{source_location}: {header}: {error}") from None
    return rules_by_phrase


def _parse_rule(line: str) -> Rule:
    outcome, colon, contexts = line.partition(":")
    if not _OUTCOME_PATTERN.fullmatch(outcome):
        raise ValueError(f'"{outcome}" is neither a gloss nor sign, spell, omit, apart or number')
    return Rule(outcome, tuple(map(parse_context, contexts.split(","))) if colon else ())
