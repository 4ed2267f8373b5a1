"""Reader and text formatter for the published references that signs are checked against."""

import csv
import json
import re
from collections import defaultdict
from pathlib import Path

_DIRECTIONS = ("up", "up-left", "left", "down-left", "down", "down-right", "right", "up-right")
_SYMBOL_PATTERN = re.compile(r"S([123][0-9a-f]{2})([0-5])([0-9a-f])(\d{3})x(\d{3})")
_LAST_HAND, _LAST_MOVEMENT = 0x204, 0x2F6
_WALL_ARROWS, _FLOOR_ARROWS = range(0x22A, 0x238), range(0x265, 0x273)


def normalize_word(word: str) -> str:
    """Return the lookup key for `word`: lower-case letters and digits only."""
    return "".join(filter(str.isalnum, word.lower()))


class SignReferences:
    """ASL-LEX, SignPuddle's SignWriting, and landmarks of people signing."""

    def __init__(self, directory: Path) -> None:
        self._lex_by_word: dict[str, list[dict[str, str]]] = defaultdict(list)
        self._lex_by_translation: dict[str, list[str]] = defaultdict(list)
        with (directory / "asl-lex.csv").open(errors="replace", newline="") as file:
            for row in csv.DictReader(file):
                entry = row["EntryID"]
                for name in {normalize_word(entry), normalize_word(re.sub(r"_\d$", "", entry))}:
                    self._lex_by_word[name].append(row)
                for word in row["SignBankEnglishTranslations"].split(","):
                    self._lex_by_translation[normalize_word(word)].append(entry)
        self._signwriting_by_term: dict[str, list[dict]] = defaultdict(list)
        self._signwriting_by_id: dict[str, dict] = {}
        for line in (directory / "signwriting.jsonl").read_text().splitlines():
            entry = json.loads(line)
            self._signwriting_by_id[str(entry["id"])] = entry
            for term in {normalize_word(term) for term in entry["terms"]}:
                self._signwriting_by_term[term].append(entry)
        self._symbols = json.loads((directory / "signwriting-symbols.json").read_text())
        self.signers = {
            normalize_word(path.stem): path for path in (directory / "signers").glob("*.npz")
        }

    def describe_lex_entries(self, word: str) -> list[str]:
        """Return a description of each ASL-LEX entry for `word`."""
        return [_describe_lex(row) for row in self._lex_by_word.get(normalize_word(word), [])]

    def find_lex_translations(self, word: str) -> list[str]:
        """Return the IDs of the ASL-LEX entries that list `word` as a translation."""
        return self._lex_by_translation.get(normalize_word(word), [])

    def find_signwriting(self, word: str) -> list[dict]:
        """Return the SignPuddle entries for `word`, excluding fingerspelling and sentences."""
        entries = self._signwriting_by_term.get(normalize_word(word), [])
        return [entry for entry in entries if 0 < len(_SYMBOL_PATTERN.findall(entry["fsw"])) <= 14]

    def get_signwriting(self, entry_id: str) -> dict | None:
        """Return the SignPuddle entry with `entry_id`, or None."""
        return self._signwriting_by_id.get(entry_id)

    def describe_signwriting(self, entry: dict) -> str:
        """Describe the symbols of `entry`, in the signer's coordinates: x right, y down."""
        symbols = []
        for base, fill, rotation, x, y in _SYMBOL_PATTERN.findall(entry["fsw"]):
            name = self._symbols.get(f"base_S{base}", base).replace(" Movement", "")
            text = _describe_symbol(name, int(base, 16), int(fill), int(rotation, 16))
            symbols.append(f"{text} @{int(x) - 500},{int(y) - 500}")
        terms = ", ".join(entry["terms"])[:50]
        return f"signwriting {entry['id']} ({terms}): " + " | ".join(symbols)


def _describe_symbol(name: str, base: int, fill: int, rotation: int) -> str:
    def get_direction(steps: int, is_floor_plane: bool) -> str:
        word = _DIRECTIONS[steps % 8]
        return word.replace("up", "out").replace("down", "in") if is_floor_plane else word

    is_left = rotation >= 8
    steps = -rotation if is_left else rotation
    if base <= _LAST_HAND:
        is_floor_plane = fill >= 3
        sideways = get_direction(steps + (-2 if is_left else 2), is_floor_plane)
        palm = ("in", sideways, "out", "up", sideways, "down")[fill]
        return (
            f"{'LR'[not is_left]} [{name}] palm {palm} fingers "
            f"{get_direction(steps, is_floor_plane)}"
        )
    if base in _WALL_ARROWS or base in _FLOOR_ARROWS:
        hand = ("R", "L", "both")[min(fill, 2)]
        return f"{hand} {name.partition(',')[0]} {get_direction(steps, base in _FLOOR_ARROWS)}"
    return name if base <= _LAST_MOVEMENT else name.partition(",")[0]


def _describe_lex(row: dict[str, str]) -> str:
    def describe_morpheme(suffix: str) -> str:
        def get_column(column: str) -> str:
            return row.get(f"{column}{suffix}.2.0", "")

        flags = {
            "contact": "Contact",
            "repeated": "RepeatedMovement",
            "fingers flex": "FlexionChange",
            "spread changes": "SpreadChange",
            "forearm twists": "UlnarRotation",
        }
        locations = " > ".join(
            filter(None, [get_column("MinorLocation"), get_column("SecondMinorLocation")])
        )
        weak = get_column("NonDominantHandshape")
        features = [get_column("Handshape"), get_column("SignType"), weak and f"weak {weak}"]
        features += [f"{get_column('MajorLocation')}: {locations}", get_column("Movement")]
        features += [name for name, column in flags.items() if get_column(column).startswith("1")]
        return ", ".join(filter(None, features))

    second = f" THEN {describe_morpheme('M2')}" if row["HandshapeM2.2.0"] else ""
    senses = row["SignBankEnglishTranslations"][:60]
    heading = f"{row['EntryID']} ({row['LexicalClass']}, frequency {row['SignFrequency(M)'][:3]}"
    return f"asl-lex {heading}; {senses}): {describe_morpheme('')}{second}"
