"""What each feature counts for. `python -m benchmarks.recall_fit` prints these."""

from boxmaker.workers.memory.recall.features import Features

BY_WORDS = Features(
    words=1.93,
    own_words=2.2,
    coverage=1.75,
    together=0.64,
    context=1.27,
    beside=1.7,
    answer=2.11,
    session=1.94,
    opening=0.36,
    instruction=2.92,
    speaker=1.58,
    period=5.14,
    tells_when=2.03,
    holds_a_name=1.16,
    meaning=0.0,
    best_passage=0.0,
)
WITH_MEANING = Features(
    words=0.78,
    own_words=1.76,
    coverage=1.42,
    together=0.48,
    context=2.02,
    beside=0.5,
    answer=2.21,
    session=2.28,
    opening=0.52,
    instruction=3.26,
    speaker=1.06,
    period=4.68,
    tells_when=2.21,
    holds_a_name=1.09,
    meaning=3.53,
    best_passage=4.76,
)
