"""What each feature counts for. `python -m benchmarks.recall_fit` prints these."""

from boxmaker.workers.memory.recall.features import Features

BY_WORDS = Features(
    words=1.7,
    own_words=2.57,
    coverage=1.68,
    together=0.91,
    context=2.01,
    answer=2.61,
    session=1.97,
    opening=0.37,
    instruction=3.26,
    speaker=1.53,
    period=4.96,
    tells_when=2.04,
    holds_a_name=1.18,
    meaning=0.0,
    best_passage=0.0,
)
WITH_MEANING = Features(1.2, 1.5, 1.9, 0.8, 2.3, 2.1, 2.5, 0.3, 2.7, 1.3, 4.2, 2.2, 0.9, 2.2, 3)
