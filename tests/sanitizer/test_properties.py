import re

from hypothesis import given, settings
from hypothesis import strategies as st

from boxmaker.workers.memory.sanitizer import defuse, mask, refuse, verdict
from boxmaker.workers.memory.sanitizer.structure import MARKER_LINE
from boxmaker.workers.memory.sanitizer.views import fold, views_of
from tests.sanitizer import samples

seeded = settings(max_examples=300, derandomize=True, database=None, deadline=None)

EXAMPLES = list(samples.EXAMPLES.values())
PIECES = sorted(
    {piece for example in EXAMPLES for piece in (example, *re.split(r"\b", example))}
    | {cue for rule in samples.RULES for shape in rule.shapes for cue in shape.cues}
)
GLUE = [*" \n\r\"'=:@.\\\0\u200b\u200d\ufe0f\udcfcİﬁ…", "a b c d e ", "password", "[masked secret-aws]"]
any_character = st.characters(exclude_categories=())
texts = st.lists(
    st.sampled_from(EXAMPLES)
    | st.sampled_from(PIECES)
    | st.sampled_from(GLUE)
    | st.text(any_character, max_size=3),
    max_size=12,
).map("".join)


@seeded
@given(texts)
def test_any_text_gets_an_answer_with_an_offset_inside_it(text):
    outcome, _, offset = verdict(text)
    assert outcome == "clean" or 0 <= offset < len(text)


@seeded
@given(texts)
def test_masking_changes_a_text_only_if_it_holds_a_secret_and_leaves_none(text):
    def holds_secret(text):
        refusal = refuse(text)
        return refusal is not None and refusal.rule.startswith("secret-")

    masked = mask(text)
    assert (masked != text) == holds_secret(text)
    assert not holds_secret(masked)
    assert mask(masked) == masked


@seeded
@given(texts)
def test_a_defused_text_holds_no_tag_and_hides_nothing(text):
    defused = defuse(text)
    refusal = refuse(defused)
    assert refusal is None or refusal.rule not in ("control-tag", "hidden-characters")
    assert defuse(defused) == defused


@seeded
@given(texts)
def test_every_folded_character_leads_back_to_its_source(text):
    for view in views_of(text):
        assert len(view.lower) == len(view.cased)
        assert all(each in fold(text[view.origin(offset)]) for offset, each in enumerate(view.cased))


MARKER_PIECES = [*"§§ \t\r\n\xa0\u20281٣a", "\r\n", "2026-10-03T07:30:00.000Z in session s ·"]


@seeded
@given(st.lists(st.sampled_from(MARKER_PIECES), max_size=8).map("".join))
def test_whatever_the_file_readers_would_split_is_refused(text):
    stored = text.strip().replace("\r\n", "\n").replace("\r", "\n")
    assert refuse(text) or not MARKER_LINE.search(stored)
