"""Search over notes and turns. docs/recall.md explains the ranking.

`engine` is the face. `indexer` keeps the word `index` level with the store, in `passages`. `candidates`
gathers what matches a query, `ranking` orders it, and `showing` words the answer. With a model, `embedder`
keeps the `vectors` level too; nothing else imports numpy.
"""

from boxmaker.workers.memory.recall.engine import RecallEngine

__all__ = ["RecallEngine"]
