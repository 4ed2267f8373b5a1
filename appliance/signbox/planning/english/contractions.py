"""Contraction expansion, so that every "not" is a separate token."""

import re

_SUFFIX_EXPANSIONS = {
    "n't": "not",
    "'m": "am",
    "'re": "are",
    "'ve": "have",
    "'ll": "will",
    "'d": "would",
    "'s": "'s",
}
_SUFFIX_PATTERN = re.compile(f"(.+)({'|'.join(_SUFFIX_EXPANSIONS)})")
_NEGATABLE_VERBS = "do does did is are was were has have had could should would must need might"
_CONTRACTIONS = {
    **{verb + "nt": f"{verb} not" for verb in _NEGATABLE_VERBS.split()},
    **dict.fromkeys(("can't", "cant", "cannot"), "can not"),
    **dict.fromkeys(("won't", "wont"), "will not"),
    **dict.fromkeys(("ain't", "aint"), "is not"),
    "shan't": "shall not",
    "let's": "let us",
    "gonna": "going to",
    "wanna": "want to",
    "gotta": "got to",
    "im": "i am",
    "ive": "i have",
    "youre": "you are",
    "youve": "you have",
    "youll": "you will",
    "theyre": "they are",
    "thats": "that 's",
    "whats": "what 's",
    "oclock": "o'clock",
}


def expand_contraction(key: str) -> list[str]:
    """Split `key`, such as "shouldn't've", into words. "'s" is kept: it may be "is" or "has"."""
    suffix_words: list[str] = []
    while (
        key not in _CONTRACTIONS
        and len(suffix_words) < 2
        and (match := _SUFFIX_PATTERN.fullmatch(key))
    ):
        key = match[1]
        suffix_words.insert(0, _SUFFIX_EXPANSIONS[match[2]])
    return _CONTRACTIONS.get(key, key).split() + suffix_words
