"""The English words for numbers, and their values."""

_SMALL_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
VALUES = {
    **{word: value for value, word in enumerate(_SMALL_CARDINALS.split())},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
}
ORDINALS = {
    **{word: value for value, word in enumerate(_SMALL_ORDINALS.split(), 1)},
    **{word[:-1] + "ieth": 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
}
SCALES = {"million": 1_000_000, "thousand": 1000, "hundred": 100}
WORD_BY_VALUE = {value: word for word, value in VALUES.items()}
