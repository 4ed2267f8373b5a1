"""Real-time replay of recordings through the daemon's `PushToTalk` and `RecognitionWorker`."""

import time

from signbox.core.arrays import Float32Array
from signbox.core.errors import UserError
from signbox.daemon.event_queue import EventQueue
from signbox.daemon.pipeline import warm_up_endpointer
from signbox.daemon.recognition_worker import RecognitionWorker
from signbox.diagnostics.event_replay import EventPlayer
from signbox.interface.input_events import ButtonEdge
from signbox.recognition.recognizer import Recognizer
from signbox.recognition.result import Recognition, RejectionReason
from signbox.session import messages
from signbox.session.jobs import JobCompleted, RecognitionResponse
from signbox.session.push_to_talk import PushToTalk


class RealtimeRunner:
    """A replay session. As in the daemon, job durations determine when speculative jobs start."""

    def __init__(self, recognizer: Recognizer) -> None:
        recognizer.warm_up()
        self._event_queue = EventQueue()
        self._worker = RecognitionWorker(self._event_queue.post)
        self._worker.set_processor(
            lambda job: RecognitionResponse(
                recognizer.recognize(job.speech, cancellation=job.cancellation)
            )
        )
        self._push_to_talk = PushToTalk(self._worker.submit)
        self._push_to_talk.endpointer_factory = warm_up_endpointer()

    def close(self) -> None:
        self._worker.close()

    def recognize(self, samples: Float32Array, rate_hz: float) -> tuple[Recognition, float]:
        """Return the recognition and its latency in ms from the release (the end of `samples`)."""
        push_to_talk, start_s = self._push_to_talk, time.monotonic()
        push_to_talk.reset()
        player = EventPlayer()
        player.add_press(samples, rate_hz, start_s)
        while not (result := next(push_to_talk.pop_responses(), None)):
            timeout_s = player.next_time_s - time.monotonic() if player.next_time_s else 1
            for completion in self._event_queue.receive(timeout_s):
                assert isinstance(completion, JobCompleted)
                push_to_talk.handle_job_completed(completion)
            for event in player.pop_due_events(time.monotonic()):
                if isinstance(event, ButtonEdge):
                    push_to_talk.handle_edge(event)
                else:
                    push_to_talk.handle_audio_block(event)
        latency_ms = 1000 * (time.monotonic() - start_s - len(samples) / rate_hz)
        response, job = result
        if job.is_truncated:
            raise UserError("the sound is longer than the button may be held; split it")
        if response.fault is messages.RECOGNITION_FAILED:
            raise UserError("recognition failed")
        if response.fault:
            return Recognition(rejection_reason=RejectionReason.NO_SPEECH), latency_ms
        return response.recognition, latency_ms
