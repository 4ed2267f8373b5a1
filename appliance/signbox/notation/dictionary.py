"""The sign dictionary. An invalid sign is omitted, so its words are fingerspelled."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from signbox.core import paths
from signbox.core.errors import UserError
from signbox.notation.entry_parser import NotationEntry, NotationError, read_entries, split_clauses
from signbox.notation.handshapes import Handshape, is_handshape_name, parse_handshape
from signbox.notation.sign_parser import Sign, is_sign_name, parse_sign


@dataclass(frozen=True)
class SignDictionary:
    """The signs by name, and the error messages for omitted entries."""

    signs: Mapping[str, Sign]
    problems: tuple[str, ...] = ()

    def list_glosses(self) -> list[Sign]:
        """Return the word signs in alphabetical order, excluding letters, digits and numbers."""
        return [sign for _, sign in sorted(self.signs.items()) if not sign.is_form]

    def get_headwords(self) -> dict[str, Sign]:
        """Map each headword to its primary sense: the marked sign, else the one with that name."""
        ranked = sorted(
            self.list_glosses(),
            key=lambda sign: (
                sign.is_primary_sense,
                sign.name == sign.words[0].upper().replace(" ", "-"),
            ),
        )
        return {sign.words[0]: sign for sign in ranked}


def load_dictionary(
    directory: Path = paths.SIGNS_DIRECTORY, drafts: Sequence[Path] = ()
) -> SignDictionary:
    """Load handshapes.txt and every .signs file in `directory`, plus `drafts`. Solve no poses."""
    handshapes: dict[str, Handshape] = {}
    signs: dict[str, Sign] = {}
    seen: set[str] = set()

    def add_handshape(entry: NotationEntry) -> None:
        names = split_clauses(entry.name.lower())
        if not handshapes.keys().isdisjoint(names):
            raise NotationError("there is another handshape of that name")
        handshapes.update(dict.fromkeys(names, parse_handshape(entry)))

    def add_sign(entry: NotationEntry) -> None:
        if entry.name in seen:
            signs.pop(entry.name, None)  # ambiguous, so omit both definitions
            raise NotationError("there is another sign of that name")
        seen.add(entry.name)
        signs[entry.name] = parse_sign(entry, handshapes)

    # Skip the hidden AppleDouble files that macOS writes to USB volumes.
    sign_files = [path for path in sorted(directory.rglob("*.signs")) if path.name[0] != "."]
    sign_files += [
        path for path in drafts if not path.resolve().is_relative_to(directory.resolve())
    ]
    problems = _load_entries([directory / "handshapes.txt"], is_handshape_name, add_handshape)
    problems += _load_entries(sign_files, is_sign_name, add_sign)
    return SignDictionary(signs, tuple(problems))


def select_signs(names: Sequence[str]) -> SignDictionary:
    """Return the signs that match `names` (glosses, words or files), or all glosses if empty."""
    files = [Path(name) for name in names if name.lower().endswith(".signs")]
    dictionary = load_dictionary(drafts=files)
    if not names:
        return SignDictionary(
            {sign.name: sign for sign in dictionary.list_glosses()}, dictionary.problems
        )
    selected: dict[str, Sign] = {}
    problems: list[str] = []
    for name in names:
        if Path(name) in files:
            file = Path(name).resolve()
            signs = [sign for sign in dictionary.signs.values() if sign.file == file]
            name_problems = [
                problem for problem in dictionary.problems if problem.startswith(Path(name).name)
            ]
        else:
            signs = [
                sign for sign in dictionary.signs.values() if sign.name.lower() == name.lower()
            ]
            signs = signs or [
                sign for sign in dictionary.list_glosses() if name.lower() in sign.words
            ]
            name_problems = [
                problem
                for problem in dictionary.problems
                if f": {name}: ".lower() in problem.lower()
            ]
        if not signs and not name_problems:
            raise UserError(f"{name}: no such sign")
        selected |= {sign.name: sign for sign in signs}
        problems += name_problems
    return SignDictionary(selected, tuple(problems))


def _load_entries(
    files: Iterable[Path],
    is_name: Callable[[str], bool],
    add_entry: Callable[[NotationEntry], None],
) -> list[str]:
    problems = []
    for path in files:
        try:
            entries = list(read_entries(path, is_name))
        except UserError as error:
            problems.append(str(error))
            continue
        for entry in entries:
            try:
                add_entry(entry)
            except NotationError as error:
                line_number = error.line_number or entry.line_number
                problems.append(f"{path.name} line {line_number}: {entry.name[:40]}: {error}")
    return problems
