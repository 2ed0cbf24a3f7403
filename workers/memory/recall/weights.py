"""Holds what each feature counts for. `python -m benchmarks.recall_fit` prints these."""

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
    words=1.06,
    own_words=1.53,
    coverage=0.45,
    together=0.31,
    context=1.22,
    beside=1.35,
    answer=1.47,
    session=2.5,
    opening=0.55,
    instruction=3.04,
    speaker=1.51,
    period=4.73,
    tells_when=2.22,
    holds_a_name=1.12,
    meaning=4.14,
    best_passage=3.94,
)
