"""Searches notes and turns. docs/recall.md explains the ranking.

`engine` is the face. `indexer` keeps the word `index` level with the store. A search reads the `question`,
asks the index for `leads`, and reads those texts from the store as `candidates`. All that follows is pure:
`features` and `ranking` order them, `relevance` and the `gate` say which are hits, `updates` puts the newer
of two first, `work` adds the turns that belong with them, and `showing` words the answer.
With a model, `embedder` keeps the `vectors` level; nothing else needs numpy.
"""

from boxmaker.workers.memory.recall.engine import RecallEngine

__all__ = ["RecallEngine"]
