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
WITH_MEANING = Features(
    words=0.78,
    own_words=1.76,
    coverage=1.42,
    together=0.48,
    context=2.02,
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
