"""Decides how soon a worker that ended is started again, and when to give up."""

from collections import deque

MOST_RESTARTS = 10
WINDOW_SECONDS = 30
FIRST_DELAY_SECONDS = 0.02
LONGEST_DELAY_SECONDS = 1.0


class RestartBudget:
    def __init__(self) -> None:
        self._recent: deque[float] = deque()

    def spend(self, now: float) -> float | None:
        """Returns the seconds to wait before this restart, or None if there have been too many of late."""
        while self._recent and self._recent[0] <= now - WINDOW_SECONDS:
            self._recent.popleft()
        if len(self._recent) >= MOST_RESTARTS:
            return None
        self._recent.append(now)
        return min(FIRST_DELAY_SECONDS * 2.0 ** (len(self._recent) - 1), LONGEST_DELAY_SECONDS)
