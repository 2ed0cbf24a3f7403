"""A replay builds the views again from the logs, as a start does. A forget changes them in no other way."""

from boxmaker.bxcore.protocol.records import Erasure
from boxmaker.workers.memory.rules import erasure
from boxmaker.workers.memory.state.memory import MemoryState
from boxmaker.workers.memory.store.logs import Logs

BATCH = 32  # records read at once


class Replay:
    def __init__(self, logs: Logs, coming: Erasure | None = None) -> None:
        """With `coming`, a long history is replayed a step at a time, ahead of that forget's commit."""
        self.state = MemoryState()
        self.cursor = 0
        self._logs, self._coming = logs, coming or Erasure()

    def step(self) -> None:
        until = min(self.cursor + BATCH, self._logs.head)
        for record in self._logs.read(range(self.cursor + 1, until + 1)):
            self.state.tell(erasure.scrubbed(record, self._coming))
        self.cursor = until

    def finish(self) -> MemoryState:
        while self.cursor < self._logs.head:
            self.step()
        return self.state
