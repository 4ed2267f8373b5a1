"""Trials in which a vocabulary phrase or term differs by one word from the spoken text."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from datasets import piper
from datasets.recognition_tasks import Corpus, Trial
from datasets.verifier_training_set import make_near_miss, negate_sentence
from signbox.planning.english.number_words import VALUES, WORD_BY_VALUE
from signbox.recognition.phonetic.pronunciation import split_words
from signbox.recognition.verification.near_misses import NEGATIONS

VOICES_BY_SPLIT = {"aside": ("john", "ljspeech"), "tuning": ("norman",)}
# Look-alike pairs, model-written.
TERM_PAIRS = """hydroxyzine hydralazine, clonidine Klonopin, Celebrex Celexa, Zantac Xanax,
    Lamictal Lamisil, prednisone prednisolone, glipizide glyburide, lorazepam alprazolam,
    vinblastine vincristine, bupropion buspirone, Novolog Novolin, trazodone tizanidine,
    cefazolin cefoxitin, dopamine dobutamine, Paxil Plavix, clonazepam clobazam,
    hypertension hypotension, hyperglycemia hypoglycemia, hyperthyroidism hypothyroidism,
    hyperkalemia hypokalemia, eligible ineligible, insured uninsured, refundable nonrefundable,
    sufficient insufficient, inpatient outpatient, regular irregular, complete incomplete,
    normal abnormal, increase decrease, valid invalid, approved disapproved, active inactive,
    authorized unauthorized, northeast northwest, Larson Carson, Henderson Anderson"""
PHRASE_PAIRS = (
    ("Take {} milligrams at night", "fifteen", "fifty"),
    ("Give {} units before meals", "thirteen", "thirty"),
    ("Use the inhaler {} a day", "once", "twice"),
    ("Take {} tablets with water", "two", "three"),
    ("Your dose is {} milligrams", "point five", "five"),
    ("Wait {} minutes outside", "nineteen", "ninety"),
    ("Go to counter {}", "five", "nine"),
    ("You {} eat before the test", "can", "can't"),
    ("Your loan {} approved", "was", "wasn't"),
    ("The parcel {} arrived", "has", "has not"),
    ("{} take it with milk", "Do", "Don't"),
    ("We are open on {}", "Tuesday", "Thursday"),
    ("It is in your {} arm", "left", "right"),
    ("Take it {} breakfast", "before", "after"),
)
FOREIGN_PAIRS = (
    ("es", "puede conducir hoy", "no puede conducir hoy"),
    ("es", "su tarjeta funciona", "su tarjeta no funciona"),
    ("es", "tome esto con comida", "no tome esto con comida"),
    ("es", "son sesenta euros", "son setenta euros"),
    ("es", "tome dos pastillas", "tome doce pastillas"),
    ("es", "el médico está aquí", "el médico no está aquí"),
    ("fr", "vingt-deux", "vingt-trois"),
    ("fr", "guichet trente-cinq", "guichet trente-sept"),
    ("fr", "vous pouvez conduire", "vous ne pouvez pas conduire"),
    ("fr", "c'est possible", "c'est impossible"),
    ("de", "das ist möglich", "das ist nicht möglich"),
    ("de", "vierzehn Euro", "vierzig Euro"),
    ("hi", "दवा खाइए", "दवा मत खाइए"),
)


@dataclass(frozen=True)
class NearMissCase:
    """A trial, and a vocabulary entry that is similar to its text but is not spoken."""

    trial: Trial
    entry: str
    language: str = "en"


def make_real_near_misses(corpus: Corpus, *, as_phrases: bool) -> Iterator[NearMissCase]:
    """Change one word per short clip. The entry is the phrase if `as_phrases`, else that word."""
    rng, seen = random.Random(int(as_phrases)), set()
    for name, step in (("sentences", 1), ("bank", 1), ("connected", 4), ("accents", 2)):
        for trial in corpus.list_trials(name)[::step]:
            words = split_words(trial.text)
            indices = [
                index for index, word in enumerate(words) if len(word) > (2 if as_phrases else 4)
            ]
            is_spelled = name == "connected" and any(len(word) == 1 for word in words)
            if indices and 2 < len(words) <= 12 and not is_spelled and trial.text not in seen:
                seen.add(trial.text)
                index = rng.choice(indices)
                entry = (
                    _make_near_miss_phrase(words, index, rng)
                    if as_phrases
                    else make_near_miss(words[index], rng)
                )
                if entry not in words:
                    yield NearMissCase(trial, entry)


def _make_near_miss_phrase(words: list[str], index: int, rng: random.Random) -> str:
    text = " ".join(words)
    numbers = [i for i, word in enumerate(words) if word in VALUES]
    if numbers and rng.random() < 0.7:
        index = rng.choice(numbers)
        value = VALUES[words[index]]
        new_value = (
            10 * (value - 10)
            if 12 < value < 20
            else value // 10 + 10
            if value > 20
            else (value + 4) % 10
        )
        replacement = WORD_BY_VALUE[new_value]
    elif negations := [i for i, word in enumerate(words) if word in NEGATIONS]:
        index = negations[0]
        replacement = {"can't": "can", "won't": "will"}.get(
            words[index], words[index].rpartition("n't")[0]
        )
    elif rng.random() < 0.4 and (negated := negate_sentence(text, rng)) != text:
        return negated
    else:
        replacement = make_near_miss(words[index], rng)
    return " ".join(filter(None, [*words[:index], replacement, *words[index + 1 :]]))


def make_synthetic_near_misses(voices: Sequence[str], side: int) -> Iterator[NearMissCase]:
    """Use `side` (0 or 1) of each pair as the entry; speak the other, alone and in a sentence."""
    for voice in voices:
        for pair in map(str.split, TERM_PAIRS.split(",")):
            for text in (pair[1 - side], f"The note here says {pair[1 - side]} today."):
                yield NearMissCase(Trial(piper.synthesize_file(text, voice), text), pair[side])
        for template, *pair in PHRASE_PAIRS:
            text = template.format(pair[1 - side])
            yield NearMissCase(
                Trial(piper.synthesize_file(text, voice), text), template.format(pair[side])
            )


def make_foreign_near_misses(voices: Sequence[str], side: int) -> Iterator[NearMissCase]:
    for language, *pair in FOREIGN_PAIRS:
        for voice in voices:
            path = piper.synthesize_file(pair[1 - side], voice, language)
            yield NearMissCase(Trial(path, pair[1 - side]), pair[side], language)


def make_real_foreign_near_misses(corpus: Corpus) -> Iterator[NearMissCase]:
    """Yield French and German entries with a negation inserted or a word deleted."""
    rng = random.Random(0)
    for row, trial in zip(
        corpus.read_manifest("languages"), corpus.list_all_trials("languages"), strict=True
    ):
        words, negation = split_words(trial.text), {"fr": "pas", "de": "nicht"}.get(row["language"])
        if negation and corpus.has_speaker(trial.speaker) and 2 < len(words) <= 10:
            index = rng.randrange(1, len(words))
            words[index : index + 1] = rng.choice([[negation, words[index]], []])
            yield NearMissCase(trial, " ".join(words), row["language"])
