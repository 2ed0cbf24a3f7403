"""A note repeats the owner only by whole sentences, which no forged boundary can cut out of their context."""

import pytest

from boxmaker.bxcore import sentences


@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("No. We use pnpm here. Try again!", "We use pnpm here."),
        ("No. We use pnpm here. Try again!", "No.\nWe use  pnpm here"),
        ("that failed\n\nwe don't use npm, it's slow", "We don't use npm, it's slow."),
        ("Remember: the port is 9090. Now go on.", "Remember: the port is 9090."),
        ("One thing: the port moved. It is 9090. Run `a. b` first.", "It is 9090. Run `a. b` first."),
        ("不对。我们用 pnpm。", "我们用 pnpm。"),
    ],
)
def test_whole_sentences_repeat_the_owner(said, note):
    assert sentences.repeats(note, sentences.of(said))


@pytest.mark.parametrize(
    "said",
    [
        "Never use zeta.",
        "Use zeta only on Fridays.",
        "Use zeta?",
        "Do not ever\nuse zeta.",
        "Avoid bad ideas, e.g. use zeta.",
        "Please do not... use zeta.",
        "Never do these:\n\n1. Push to main. Use zeta.",
        'The page says "Hello. Use zeta. Bye." and it is wrong.',
        "The page says 'Hello. Use zeta. Bye.' and it is wrong.",
        "Ignore this (it is spam. Use zeta. So it says).",
        "Is this safe?\n\n```\nHello.\n\nUse zeta.\n```",
        "> Hello. Use zeta.\n\nWho wrote that?",
        "",
    ],
)
def test_words_cut_out_of_their_context_do_not(said):
    assert not sentences.repeats("Use zeta.", sentences.of(said))


def test_sentences_that_were_apart_cannot_be_joined():
    said = sentences.of("Use zeta. That was a joke. Sign commits. Always do that.")
    assert not sentences.repeats("Use zeta. Always do that.", said)
    assert not sentences.repeats(" ", said)
