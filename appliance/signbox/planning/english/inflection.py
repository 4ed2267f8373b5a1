"""Inflection of the nouns and verbs in words.txt.

Forms are generated from listed words, never derived by suffix stripping, so that "news" does not
match "new" and "booked" does not match the noun "book".
"""

import re


def inflect_noun(entry: str) -> list[tuple[str, str]]:
    """Return [(class, plural)] for an `entry` such as "stamp" or "child/children".

    An entry with a trailing slash, such as "water/", has no plural and returns [].
    """
    base, slash, plural = entry.partition("/")
    plural = plural if slash else _add_s_suffix(base)
    return [("<plural>", plural)] if plural else []


def inflect_verb(entry: str) -> list[tuple[str, str]]:
    """Return (class, form) pairs for the verb `entry`.

    Example entries: "wait", "pay/paid", "go/went/gone", "begin/began/begun/beginning".
    """
    base, *irregular_forms = entry.split("/")
    past = irregular_forms[0] if irregular_forms else _add_suffix(base, "ed")
    regular_ing = past[:-2] + "ing" if past == f"{base}{base[-1]}ed" else _add_suffix(base, "ing")
    return [
        ("<verb-s>", "has" if base == "have" else _add_s_suffix(base)),
        ("<past>", past),
        ("<participle>", irregular_forms[1] if len(irregular_forms) > 1 else past),
        ("<ing>", irregular_forms[2] if len(irregular_forms) > 2 else regular_ing),
    ]


def _add_s_suffix(base: str) -> str:
    if re.search(r"[^aeiou]y$", base):
        return base[:-1] + "ies"
    return base + ("es" if re.search(r"(s|x|z|ch|sh|^go|^do|ito)$", base) else "s")


def _add_suffix(base: str, suffix: str) -> str:
    if re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", base):
        return base + base[-1] + suffix
    if suffix == "ed":
        return re.sub(r"(?<=[^aeiou])y$", "i", base).removesuffix("e") + suffix
    return re.sub(r"(?<=[^e])e$", "", re.sub(r"ie$", "y", base)) + suffix
