"""The top-level recognizer: speech to a caption of confident words, uncertain words and gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from signbox.audio.speech import MODEL_RATE_HZ, Resampler, Speech
from signbox.backends.protocol import CEPSTRA, FullModel, SpeechModel
from signbox.core.cancellation import CancellationToken, CancelledError
from signbox.core.paths import MODELS_DIRECTORY
from signbox.recognition.chunk_recognizer import UNCLEAR, ChunkRecognizer, Rescorer
from signbox.recognition.chunks import SpeechChunk, find_chunks
from signbox.recognition.fusion.system_outputs import get_system_outputs
from signbox.recognition.language.identifier import LanguageIdentifier, LanguageResult
from signbox.recognition.language.phone_recognizer import Phone, recognize_phones
from signbox.recognition.language.scorers import ENGLISH
from signbox.recognition.language.site_languages import group_by_language
from signbox.recognition.phonetic.distance import compute_phone_distance
from signbox.recognition.plain_transcription import transcribe_plainly
from signbox.recognition.press import assemble_press
from signbox.recognition.result import Recognition, RejectionReason
from signbox.recognition.segmentation import find_skipped_speech, split_speech
from signbox.recognition.templates.compiler import TemplateKind
from signbox.recognition.templates.lexicon import CompileProgress, Lexicon
from signbox.recognition.templates.warping_path import find_warping_path
from signbox.recognition.utterance import Utterance
from signbox.vocabulary.model import Vocabulary

_MAX_UNSPLIT_DURATION_S = 2.5
"""A chunk no longer than this is never split."""


class Recognizer:
    """The recognizer for one vocabulary. With no model it matches entries on cepstra."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        model: SpeechModel | None,
        *,
        only_vocabulary: bool = False,
        on_progress: CompileProgress | None = None,
    ) -> None:
        self.model = model if isinstance(model, FullModel) else None
        self.has_model = model is not None
        self._plain_model = None if self.model or only_vocabulary else model
        self.only_vocabulary = only_vocabulary
        self.vocabulary = vocabulary
        self.chunk_recognizer = self._make_chunk_recognizer(vocabulary, on_progress)
        self.lexicon = self.chunk_recognizer.lexicon

    @cached_property
    def _identifier(self) -> LanguageIdentifier | None:
        model = self.model
        if not model or (self.only_vocabulary and len(group_by_language(self.vocabulary)) < 2):
            return None
        return LanguageIdentifier(model, self.vocabulary)

    @cached_property
    def _recognizers_by_language(self) -> dict[str, ChunkRecognizer]:
        """A recognizer for each language's entries. English free text needs none."""
        vocabularies = group_by_language(self.vocabulary) if self._identifier else {}
        return {
            language: self._make_chunk_recognizer(vocabulary)
            if vocabularies.keys() - {language}
            else self.chunk_recognizer
            for language, vocabulary in vocabularies.items()
            if language != ENGLISH or self.only_vocabulary
        }

    def recognize(
        self,
        speech: Speech,
        *,
        cancellation: CancellationToken | None = None,
        with_systems: bool = False,
        rescorer: Rescorer | None = None,
    ) -> Recognition:
        """Return the caption of `speech`, with a gap for each part that was not recognized.

        After `cancellation` is cancelled, the call returns promptly and the result is meaningless.
        """
        system_outputs: dict[str, str] = {}

        def recognize_chunks() -> Iterator[tuple[Utterance, Recognition]]:
            chunks = split_speech(speech, self.model, cancellation)
            for utterance, language_result in self._iter_utterances(chunks, cancellation):
                result = self._recognize_utterance(utterance, language_result, rescorer)
                for system, text in (
                    self._get_system_outputs(utterance, result).items() if with_systems else ()
                ):
                    system_outputs[system] = f"{system_outputs.get(system, '')} {text}".strip()
                yield utterance, result

        try:
            result = assemble_press(recognize_chunks(), speech, self.model, cancellation)
        except CancelledError:
            return UNCLEAR
        return replace(
            result,
            system_outputs=system_outputs | {"irover": result.text} if system_outputs else {},
        )

    def recognize_phones(self, speech: Speech) -> list[Phone]:
        """Return the phones of `speech`, in any language."""
        utterances = (Utterance(chunk, self.model) for chunk in find_chunks(speech))
        return recognize_phones(
            utterance for utterance in utterances if len(utterance.cepstra.frames)
        )

    def warm_up(self) -> None:
        """Load and compile everything now, to keep that latency out of the first press."""
        for recognizer in {self.chunk_recognizer, *self._recognizers_by_language.values()}:
            forms = enumerate(recognizer.lexicon.forms)
            recognizer.lexicon.cepstral.train_hmms(
                index for index, form in forms if form.kind is TemplateKind.RECORDED
            )
        compute_phone_distance("ə", "ɪ")  # these two kernels run only for a site's entries
        find_warping_path(np.zeros((1, 1), np.float32))
        samples = np.load(MODELS_DIRECTORY / "warm-up.npy").astype(np.float32)
        self.recognize(Resampler(MODEL_RATE_HZ).push(samples, is_last=True))

    def _make_chunk_recognizer(
        self, vocabulary: Vocabulary, on_progress: CompileProgress | None = None
    ) -> ChunkRecognizer:
        lexicon = Lexicon(vocabulary, self.model, on_progress)
        model_name = self.model.name if self.model else CEPSTRA
        return ChunkRecognizer(lexicon, model_name, only_vocabulary=self.only_vocabulary)

    def _iter_utterances(
        self, chunks: Sequence[SpeechChunk], cancellation: CancellationToken | None
    ) -> Iterator[tuple[Utterance, LanguageResult]]:
        for chunk in chunks:
            utterance = Utterance(chunk, self.model, cancellation)
            language_result = (
                self._identifier.identify(utterance) if self._identifier else LanguageResult()
            )
            is_sentence = (
                self.model
                and not self.only_vocabulary
                and utterance.duration_s > _MAX_UNSPLIT_DURATION_S
            )
            can_split = is_sentence and not language_result.is_foreign(utterance)
            if can_split and (skipped_span := find_skipped_speech(utterance, chunk)):
                yield from self._iter_utterances(chunk.split_at(skipped_span), cancellation)
            elif len(utterance.cepstra.frames):
                yield utterance, language_result

    def _recognize_utterance(
        self,
        utterance: Utterance,
        language_result: LanguageResult,
        rescorer: Rescorer | None = None,
    ) -> Recognition:
        if self._plain_model:
            return transcribe_plainly(self._plain_model, utterance)
        recognizer = self.chunk_recognizer
        if language_result.is_clearly_foreign and not self.only_vocabulary:
            return self._recognize_foreign(utterance, language_result)
        scored_candidates = recognizer.rank_entries(utterance)
        start_s, end_s = (utterance.offset_s + time_s for time_s in utterance.span)
        rescored = (
            rescorer(scored_candidates, self.lexicon, (start_s, end_s))
            if rescorer
            else scored_candidates
        )
        # Lip rescoring applies only in noise, where acoustic verification fails for every word.
        if result := recognizer.recognize_entry(
            utterance, rescored, verify=rescored is scored_candidates
        ):
            return result
        if not recognizer.is_speech(utterance):
            return Recognition(rejection_reason=RejectionReason.NO_SPEECH)
        if self.only_vocabulary or not self.model:
            language_recognizer = (
                self._recognizers_by_language.get(language_result.language)
                if language_result.duration_s
                else None
            )
            if language_recognizer and (run := language_recognizer.recognize_run(utterance)).words:
                return run
            return recognizer.recognize_run(utterance)
        if language_result.is_foreign(utterance):
            return self._recognize_foreign(utterance, language_result)
        return recognizer.recognize_free_text(utterance, rescored)

    def _recognize_foreign(
        self, utterance: Utterance, language_result: LanguageResult
    ) -> Recognition:
        """Recognize non-English speech as the site's entries, or return a rejection."""
        # An entry may be typed in English and recorded in another language.
        if any(form.kind is not TemplateKind.ENGLISH for form in self.lexicon.forms):
            scored_candidates = self.chunk_recognizer.rank_entries(utterance)
            is_site_entry = scored_candidates and scored_candidates[0].candidate.kind in (
                TemplateKind.FOREIGN,
                TemplateKind.RECORDED,
            )
            if is_site_entry and (
                result := self.chunk_recognizer.recognize_entry(utterance, scored_candidates)
            ):
                return result
        # Foreign languages are often confused, so use the most probable one that has entries.
        language_recognizer = next(
            filter(None, map(self._recognizers_by_language.get, language_result.foreign_languages)),
            None,
        )
        if language_recognizer and (run := language_recognizer.recognize_run(utterance)).words:
            return run
        if language_result.language == ENGLISH:  # only the decoder indicated a foreign language
            return UNCLEAR
        return Recognition(
            rejection_reason=RejectionReason.LANGUAGE, language=language_result.language
        )

    def _get_system_outputs(self, utterance: Utterance, result: Recognition) -> dict[str, str]:
        outputs = {}
        if self.lexicon.forms:
            word_decoder, is_single_word = self.chunk_recognizer.word_decoder, len(result.words) < 2
            outputs = get_system_outputs(
                utterance, self.lexicon, word_decoder, is_single_word=is_single_word
            )
        if self.model:
            outputs["free text"] = " ".join(
                decoded.word.text for decoded in utterance.decoded_words
            )
        return outputs | {"irover": ""}
