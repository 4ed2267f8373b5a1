"""ASL number forms, encoded as lists of step names.

Each name ends with the text to fingerspell if the dictionary lacks that step: "number 15", "number
hundred". A single space in a list of names is a pause.
"""

PAUSE = " "
MINUS = "number minus"
POINT = "number point"
DOLLARS = "number dollars"
CENTS = "number cents"
TIME = "number time"

_SCALES = ((1_000_000, "number million"), (1000, "number thousand"), (100, "number hundred"))
_MAX_INTEGER_DIGITS = 9
# Above 30 a number is signed as two digits, except for doubled digits (bouncing movement) and
# pairs of digits from 6 to 9 (rocking movement).
_IRREGULAR_VALUES = {*range(33, 100, 11), *(10 * a + b for a in range(6, 10) for b in range(6, 10))}


def encode_digits(numeral: str) -> list[str]:
    """Encode `numeral` digit by digit, palm out, as for a phone number, room number or PIN."""
    return [POINT if c == "." else PAUSE if c in ":, " else f"digit {c}" for c in numeral]


def encode_cardinal(value: int) -> list[str]:
    """Encode `value` as a count. 1 to 5 are palm in when alone, and palm out before HUNDRED."""
    if value <= 30 or value in _IRREGULAR_VALUES:
        return [f"number {value}"]
    for scale, name in _SCALES:
        if value >= scale:
            count, remainder = divmod(value, scale)
            prefix = encode_digits(str(count)) if scale == 100 else encode_cardinal(count)
            return [*prefix, name, *(encode_cardinal(remainder) if remainder else ())]
    return encode_digits(str(value))


def encode_amount(numeral: str) -> list[str]:
    """Encode an integer or decimal `numeral`, such as "1,250", "98.6" or ".5"."""
    integer_part, point, decimals = numeral.replace(",", "").partition(".")
    if len(integer_part) > _MAX_INTEGER_DIGITS or (
        integer_part.startswith("0") and integer_part != "0"
    ):
        return encode_digits(numeral)
    if point and len(integer_part) <= 1:
        return encode_digits(integer_part + point + decimals)
    return encode_cardinal(int(integer_part)) + encode_digits(point + decimals)


def encode_ordinal(value: int) -> list[str]:
    """Encode 1st to 9th as twisting signs, and others as a cardinal and a spelled suffix."""
    suffix = get_ordinal_suffix(value)
    if 1 <= value <= 9:
        return [f"number {value}{suffix}"]
    return encode_cardinal(value) + [f"letter {letter}" for letter in suffix.upper()]


def get_ordinal_suffix(value: int) -> str:
    return (
        "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    )


def encode_money(numeral: str) -> list[str]:
    """Encode `numeral` as dollars (a twisting sign up to 9), then cents.

    An amount under one dollar starts with CENTS, at the forehead.
    """
    integer_part, _, decimals = numeral.partition(".")
    if len(decimals) not in (0, 2):
        return [*encode_amount(numeral), DOLLARS]
    cents = int(decimals or 0)
    if cents and not integer_part.strip("0"):
        return [CENTS, *(encode_digits(str(cents)) if cents < 10 else encode_cardinal(cents))]
    if len(integer_part) == 1 and integer_part != "0":
        dollars = [f"number {integer_part} dollar{'s' * (integer_part != '1')}"]
    else:
        dollars = [*encode_amount(integer_part or "0"), DOLLARS]
    return [*dollars, *(_encode_digit_pair(cents) if cents else ())]


def encode_fraction(fraction: str) -> list[str]:
    """Encode `fraction`, such as "1/2", with the denominator signed below the numerator."""
    return [f"number {fraction.replace('/', ' over ')}"]


def spell_connector(word: str) -> list[str]:
    """Return the steps that fingerspell `word` between two numbers, with a pause on each side."""
    return [PAUSE, *(f"letter {letter}" for letter in word.upper()), PAUSE]


def encode_time(hour: int, minute: int) -> list[str]:
    """Encode a time as TIME (a tap on the wrist), `hour` palm out, then `minute`."""
    prefix = [TIME, *(encode_digits(str(hour)) if hour < 10 else encode_cardinal(hour))]
    return [*prefix, PAUSE, *_encode_digit_pair(minute)] if minute else prefix


def encode_year(value: int) -> list[str]:
    """Encode `value` as two digit pairs (19 84), unless it is a multiple of 100 (1900, 2000)."""
    century, remainder = divmod(value, 100)
    if remainder:
        return [*encode_cardinal(century), PAUSE, *_encode_digit_pair(remainder)]
    return (
        encode_cardinal(value)
        if value % 1000 == 0
        else [*encode_cardinal(century), "number hundred"]
    )


def _encode_digit_pair(value: int) -> list[str]:
    return encode_digits(f"{value:02}") if value < 10 else encode_cardinal(value)
