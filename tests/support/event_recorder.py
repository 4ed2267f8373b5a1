import queue


class EventCollector:
    """A queue of the events posted by a device thread."""

    def __init__(self):
        self._queue = queue.SimpleQueue()
        self.post = self._queue.put

    def receive(self, event_type=object):
        """Return the next event of `event_type`. Only a failing test reaches the timeout."""
        while not isinstance(event := self._queue.get(timeout=60), event_type):
            pass
        return event
