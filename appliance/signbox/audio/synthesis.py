"""Speech synthesis with espeak-ng, which provides templates for words without recordings."""

import io
import re
import subprocess
import wave

import numpy as np

from signbox.audio.speech import Resampler, Speech
from signbox.audio.voices import select_voice
from signbox.core.errors import UserError

# (variant, words per minute). The variants differ in pitch, timbre and synthesis method.
VOICES = (("m3", 140), ("f2", 150), ("klatt", 160), ("f4", 130))
# espeak-ng's output ("Japanese letter") for the few kana that have no pronunciation rule.
_JAPANESE_LETTER = re.compile("pəniːz ?l")


def synthesize_speech(text: str, language: str = "en", voice_index: int = 0) -> Speech:
    """Synthesize `text` with the voice `VOICES[voice_index]`."""
    variant, speed_wpm = VOICES[voice_index]
    output = _run_espeak(text, language, variant, "--stdout", "-z", "-a70", f"-s{speed_wpm}")
    with wave.open(io.BytesIO(output)) as wav:
        samples = np.frombuffer(wav.readframes(wav.getnframes()), np.int16)
        # Without silence padding, an isolated vowel would be classified as steady noise.
        samples = np.pad(samples, wav.getframerate() // 4)
        return Resampler(wav.getframerate()).push(
            (samples / 32768).astype(np.float32), is_last=True
        )


def convert_to_ipa(text: str, language: str = "en") -> str:
    """Return `text` in the International Phonetic Alphabet."""
    ipa = _run_espeak(text, language, VOICES[0][0], "-q", "--ipa").decode()
    ipa = re.sub(r"\(.*?\)", "", ipa).strip()  # parentheses mark a language switch
    if _JAPANESE_LETTER.search(ipa):
        raise _make_error(text, language)
    return ipa


def _make_error(text: str, language: str) -> UserError:
    return UserError(f"espeak-ng cannot say '{text}' in the language '{language}'")


def _run_espeak(text: str, language: str, variant: str, *options: str) -> bytes:
    if (voice := select_voice(text, language)) is None:
        raise _make_error(text, language)
    command = ["espeak-ng", "--stdin", "-b1", "-v", f"{voice}+{variant}", *options]
    # Double square brackets enclose phoneme codes, and a katakana middle dot is read as a letter.
    sanitized = re.sub(r"[\[\]・･]", " ", text)
    try:
        result = subprocess.run(command, input=sanitized.encode(), capture_output=True, check=False)
    except FileNotFoundError:
        raise UserError("typed words need espeak-ng: run 'sudo apt install espeak-ng'") from None
    if result.returncode or not result.stdout:
        raise _make_error(text, language)
    return result.stdout
