"""Whisper tiny.en from transformers, with greedy decoding. Ignores `entries`."""

from collections.abc import Callable, Sequence

import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.core.arrays import Float32Array
from signbox.vocabulary.model import Entry

INPUT_KIND = "text"
_REPOSITORY = "openai/whisper-tiny.en"
_REVISION = "87c7102498dcde7456f24cfd30239ca606ed9063"


def create_recognizer(
    entries: Sequence[Entry], *, thread_count: int = 1
) -> Callable[[Float32Array], str]:
    torch.set_num_threads(thread_count)
    logging.set_verbosity_error()  # suppress the token limit warning on every clip
    processor = WhisperProcessor.from_pretrained(_REPOSITORY, revision=_REVISION)
    model = WhisperForConditionalGeneration.from_pretrained(_REPOSITORY, revision=_REVISION)

    def recognize_samples(samples: Float32Array) -> str:
        features = processor(
            samples, sampling_rate=MODEL_RATE_HZ, return_tensors="pt"
        ).input_features
        # Limit the token count: on noise the model can loop indefinitely.
        tokens = model.generate(features, max_new_tokens=min(10 + len(samples) // 2000, 400))
        return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()

    return recognize_samples
