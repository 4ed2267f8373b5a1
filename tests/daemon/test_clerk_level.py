from signbox.daemon.clerk_level import ClerkLevelTracker
from signbox.recognition.result import Recognition, Word
from support import audio_fixtures


def test_low_level_speech_is_marked_until_median_adapts():
    tracker, samples = ClerkLevelTracker(), audio_fixtures.load_word("boat")
    recognition = Recognition((Word("boat", 0, len(samples) / 16_000, 0.9),))
    drops_db = [0, 3, 6, 0, 20, 0, 0, 20, 20, 20, 20]
    results = (
        tracker.mark_if_distant(
            recognition, audio_fixtures.make_speech(samples * 10 ** (-drop_db / 20))
        )
        for drop_db in drops_db
    )
    marked_indices = [index for index, result in enumerate(results) if result.words[0].is_uncertain]
    assert marked_indices == [4, 7, 8, 9]
