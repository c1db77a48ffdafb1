"""Deltas that are safe to show."""

from .wire import Event


class Draft:
    """Follows the unfinished answer of one session, whose deltas can be lost, repeated or missing altogether."""

    def __init__(self) -> None:
        self._window, self._attempt, self._next = "", 0, 0
        self._parts: list[str] = []

    def add(self, event: Event) -> Event | None:
        """Take each of the session's events in order, and return the delta to show before it, if any.

        A delta with the index 0 replaces any unfinished text. The deltas always join to the reply's content.
        """
        if event["type"] == "delta":
            return self._follow(event)
        if event["type"] not in ("reply", "failed"):
            return None
        shown, index, content = "".join(self._parts), self._next, event.get("content", "")
        self._parts, self._next = [], -1  # late deltas of this attempt fit nowhere
        continues = shown != "" and content.startswith(shown)
        text = content[len(shown) :] if continues else content
        return {**event, "type": "delta", "text": text, "index": index if continues else 0} if text else None

    def _follow(self, delta: Event) -> Event | None:
        window, attempt, index = delta["causeId"], delta.get("attempt", 0), delta.get("index", 0)
        if index == 0 and (window != self._window or attempt > self._attempt):
            self._window, self._attempt, self._next, self._parts = window, attempt, 0, []
        if (window, attempt, index) != (self._window, self._attempt, self._next):
            return None
        self._next += 1
        self._parts.append(delta["text"])
        return {**delta, "index": index}
