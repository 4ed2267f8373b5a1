"""Compiles a vocabulary's templates and reports likely recognition problems.

Recognition modules are imported lazily, as they are slow to load and most commands need none.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from signbox.audio.quality import AudioDefect
from signbox.core.progress import Progress
from signbox.maintenance.sign_validation import check_signs
from signbox.vocabulary.merge import make_recording_path
from signbox.vocabulary.model import Entry, Vocabulary
from signbox.vocabulary.normalization import make_key
from signbox.vocabulary.storage import store
from signbox.vocabulary.validation_report import ValidationReport

if TYPE_CHECKING:
    from signbox.backends.protocol import FullModel
    from signbox.recognition.templates.compiler import Template
    from signbox.recognition.templates.lexicon import Lexicon

_MAX_COMPARISONS = 5
_SCRIPT_HINTS = {
    "ja": "write it in kana",
    **dict.fromkeys(("cmn", "yue", "zh"), "write it in common Chinese characters"),
}


def validate_vocabulary(
    vocabulary: Vocabulary,
    locations: Mapping[str, str],
    report: ValidationReport,
    progress: Progress,
) -> None:
    """Validate the words in `locations`, and fill the template cache so that reloading is fast."""
    from signbox.recognition.templates.similarity import find_confusable_pairs

    entries = [entry for entry in vocabulary.entries if entry.word in locations]
    for line in check_signs(vocabulary, locations):
        report.add_warning(line)
    lexicon = _compile_lexicon(vocabulary, progress)
    compiled_words = {template_set.entry.word for template_set in lexicon.forms}
    failed_entries = [entry for entry in entries if entry.word not in compiled_words]
    if failed_entries and not shutil.which("espeak-ng"):
        report.add_warning("words that are only typed cannot be learnt here: install espeak-ng")
    else:
        for entry in failed_entries:
            hint = _SCRIPT_HINTS.get(entry.language, "correct the language")
            report.add_error(
                f"{locations[entry.word]}: the box cannot say '{entry.word}' in the language "
                f"'{entry.language}'; {hint}, or add a recording"
            )
    report.raise_if_errors()
    for entry in entries:
        for line in _check_recordings(entry, lexicon.model):
            report.add_warning(line)
    factory_keys = {make_key(entry.word) for entry in store.load_factory_vocabulary().entries}
    for first, second in find_confusable_pairs(lexicon, locations):
        if not {make_key(first), make_key(second)} <= factory_keys:  # those cannot be edited
            report.add_warning(f"'{first}' and '{second}' sound too alike; reword one of them")


def prune_caches(vocabulary: Vocabulary, progress: Progress) -> None:
    """Delete cached data derived from recordings and clips that are not in `vocabulary`."""
    from signbox.media.clip_cache import prepare_clips
    from signbox.recognition.templates.cache import prune_templates

    prepare_clips(set(vocabulary.clips.values()))
    prune_templates(vocabulary, _compile_lexicon(vocabulary, progress).model)


def _compile_lexicon(vocabulary: Vocabulary, progress: Progress) -> "Lexicon":
    from signbox.backends.registry import load_best_model
    from signbox.recognition.templates.lexicon import Lexicon

    return Lexicon(vocabulary, load_best_model(), partial(progress, "Learning words"))


def _check_recordings(entry: Entry, model: "FullModel | None") -> Iterator[str]:
    """Yield warnings for the recordings of `entry`, using cached templates to avoid re-encoding."""
    from signbox.recognition.templates.cache import load_template_set
    from signbox.recognition.templates.compiler import TemplateKind, list_sources

    for source in list_sources(entry):
        if source.kind is not TemplateKind.RECORDED:
            continue
        template_set, usable_locations = load_template_set(source, model), []
        for recording in source.recordings:
            location = make_recording_path(entry.word, recording.speaker, recording.path.name)
            if any(problem.startswith(f"{recording.path}: ") for problem in template_set.problems):
                yield f"{location}: {AudioDefect.SILENT}"
            else:
                usable_locations.append(location)
        for index in _find_outliers(template_set.templates):
            yield (
                f"{usable_locations[index]}: it does not sound like the word's other takes; "
                "listen to it"
            )


def _find_outliers(templates: Sequence["Template"]) -> Iterator[int]:
    """Yield the indices of `templates` that match no other template from the same speaker."""
    from signbox.recognition.templates.similarity import is_same_word

    for speaker in dict.fromkeys(template.speaker for template in templates):
        group = [index for index, template in enumerate(templates) if template.speaker == speaker]
        outliers = [
            candidate
            for candidate in group
            if not any(
                is_same_word(templates[candidate], templates[i])
                for i in group[:_MAX_COMPARISONS]
                if i != candidate
            )
        ]
        # Without a speaker name, mutually dissimilar recordings may be from different people.
        if len(outliers) < len(group) or (speaker and len(group) > 1):
            yield from outliers
