"""The `signbox` command, with button events from standard input and screen updates as JSON.

Nothing else is replaced. The input lines are "down TIME", "up TIME", "speculation yes",
"speculation no" and "clear". After each release, it prints the time at which the result was
displayed. After "clear", it prints the cost of each frame since that time.
"""

import json
import math
import os
import sys
import time
from collections.abc import Callable

from signbox.cli.main import main
from signbox.daemon import bootstrap, main_loop
from signbox.hardware.device import Device, PostEvent
from signbox.interface.input_events import ButtonEdge
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Notice, Sentence
from signbox.session import push_to_talk
from signbox.session.state_machine import Event


class PipeButton(Device):
    is_clear_requested = False

    def __init__(self, post: PostEvent, _pin: int) -> None:
        super().__init__(post)

    def _run_device(self) -> None:
        default_pause_s = push_to_talk.MIN_PAUSE_S
        for line in sys.stdin:
            match line.split():
                case ["speculation", value]:
                    push_to_talk.MIN_PAUSE_S = default_pause_s if value == "yes" else math.inf
                case [state, time_s]:
                    self._post(ButtonEdge(state == "down", float(time_s)))
                case ["clear"]:
                    PipeButton.is_clear_requested = True
        os._exit(0)


class InstrumentedMainLoop(main_loop.MainLoop):
    _is_released = False
    _prompt: Notice | None = None
    """The enrollment prompt, which the result of a recording replaces."""
    _displayed_s = 0.0

    def run_frame(self, handle_event: Callable[[Event], None] | None = None) -> None:
        machine = self.machine

        def track_event(event: Event) -> None:
            if isinstance(event, ButtonEdge) and not event.is_down:
                self._is_released = True
                self._prompt = machine.notice if machine.input_mode is InputMode.RECORD else None
            (handle_event or machine.handle_event)(event)

        super().run_frame(track_event)
        is_waiting = machine.is_listening or (self._prompt and machine.notice is self._prompt)
        if self._is_released and not is_waiting:
            self._is_released, self._displayed_s = False, time.monotonic()
            content = machine.get_view().content
            caption = content.timeline.caption if isinstance(content, Sentence) else ""
            print(json.dumps({"shown_s": self._displayed_s, "caption": caption}), flush=True)
            self.frame_durations_s.clear()
        if PipeButton.is_clear_requested:
            PipeButton.is_clear_requested = False
            machine.reset()
            span_s = time.monotonic() - self._displayed_s
            print(
                json.dumps({"frames_s": list(self.frame_durations_s), "span_s": span_s}), flush=True
            )


if __name__ == "__main__":
    bootstrap.Button, main_loop.MainLoop = PipeButton, InstrumentedMainLoop
    sys.exit(main())
