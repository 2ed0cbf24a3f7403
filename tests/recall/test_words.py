from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues, dates, passages, showing
from boxmaker.workers.memory.recall.scanning import WordScanner


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("The kiln is fired on Mondays", "firing monday"),
        ("We went and bought it", "go buy"),
        ("Café in Zürich, Straße", "CAFE zurich strasse"),
        ("Cafe\u0301", "café"),
        ("ＫＩＬＮ", "kiln"),
        ("the potter’s wheel", "potter's"),
        ("call load_user_profile()", "loadUserProfile"),
        ("call loadUserProfile()", "load_user_profile"),
        ("class HTTPServerError", "http server error"),
        ("see src/billing/tax_rules.py:40", "tax_rules.py"),
        ("see src/billing/tax_rules.py", "billing tax"),
        ("failed with E4012", "4012"),
        ("failed with ORA-00942", "ora00942"),
        ("written in C++ and C#", "c++ c#"),
        ("明天去图书馆还书", "图书馆"),
        ("明天去图书馆还书", "还书"),
        ("明日コーヒーを買います", "コーヒー"),
        ("내일 도서관에 갑니다", "도서관"),
        ("用Python写的", "python"),
        ("Pagamos las facturas de los proveedores", "la factura del proveedor?"),
        ("Die Rechnungen sind in den Ordnern", "wo ist die Rechnung"),
        ("Мы оплатили счета поставщиков", "поставщику"),
        ("मैंने किताबें खरीदीं", "किताब"),
        ("พรุ่งนี้ไปห้องสมุด", "ห้องสมุด"),
        ("salt AND pepper", "AND"),
    ],
)
def test_a_text_holds_every_term_of_a_query_for_it(text, query):
    wanted = set(words.query_terms(query))
    assert wanted
    assert wanted <= set(words.terms(text))
    assert list(words.matches(text, frozenset(wanted)))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("The kiln is hot", "what is the time"),
        ("I didn't see it", "why didn't it boil"),
        ("commit 9b23ae6", "7c23fe1"),
        ("विद्यालय", "विद्युत"),
        ("วันนี้อากาศดี", "ห้องสมุด"),
        ("我的猫", "他的车"),
        ("コーヒー", "ケーキ"),
    ],
)
def test_scraps_and_stop_words_do_not_match(text, query):
    assert set(words.query_terms(query)).isdisjoint(words.terms(text))


@given(st.text(st.characters()))
def test_any_text_has_terms_that_the_index_can_keep_apart(text):
    assert all(term and " " not in term for term in words.terms(text))


@given(st.lists(st.sampled_from(["word", "x" * 400, ". ", "\n", "字" * 90]), max_size=80))
def test_passages_are_short_and_cover_the_text(parts):
    text = "".join(f"{part}<{number}>" for number, part in enumerate([*parts, "z"]))
    pieces = passages.cut(text, passages.PASSAGE)
    assert all(0 < len(piece) <= passages.PASSAGE and piece in text for piece in pieces)
    assert all(any(f"<{number}>" in piece for piece in pieces) for number in range(len(parts) + 1))


def test_a_snippet_is_cut_between_words_around_the_rarest_matches():
    text = "kiln filler " * 40 + "the kiln cracked badly " + "filler words " * 40
    cut = showing.snippet(text, frozenset(words.query_terms("kiln crack")), 120)
    assert "the kiln cracked badly" in cut
    assert cut[0] == cut[-1] == "…"
    assert set(cut.strip("…").split()) <= set(text.split())


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("on 2026-02-03", "2026-02-03", "2026-02-03"),
        ("on 3rd of February, 2025", "2025-02-03", "2025-02-03"),
        ("Feb 3,2025", "2025-02-03", "2025-02-03"),
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("in June", "2026-06-01", "2026-06-30"),
        ("in 2023", "2023-01-01", "2023-12-31"),
        ("yesterday", "2026-10-06", "2026-10-06"),
        ("the day before yesterday", "2026-10-05", "2026-10-05"),
        ("Last Week", "2026-09-28", "2026-10-04"),
        ("last weekend", "2026-10-03", "2026-10-04"),
        ("last month", "2026-09-01", "2026-09-30"),
        ("this year", "2026-01-01", "2026-10-07"),
        ("last Wednesday", "2026-09-30", "2026-09-30"),
        ("since 2026-09-20", "2026-09-20", "2026-10-07"),
        ("since Monday", "2026-10-05", "2026-10-07"),
        ("since November", "2025-11-01", "2026-10-07"),
        ("what did we do Thursday", "2026-10-01", "2026-10-01"),
        ("three days ago", "2026-10-04", "2026-10-04"),
        ("2 weeks ago", "2026-09-20", "2026-09-26"),
        ("the past 10 days", "2026-09-27", "2026-10-07"),
        ("last week, as said on 6 November 2023", "2023-11-06", "2023-11-06"),
    ],
)
def test_dates_in_a_query(query, first, last):
    periods, _ = dates.periods(query, date(2026, 10, 7))
    assert periods[0] == (date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize(
    "query", ["may I march", "port 2024", "30 February 2026", "2026-13-01", "2026-00-10"]
)
def test_what_is_no_date(query):
    assert dates.periods(query, date(2026, 10, 7))[0] == []


def test_what_asks_for_a_name_and_what_holds_one():
    assert all(map(cues.asks_for_a_name, ["Where is it?", "what books has she read", "the dog's name"]))
    assert not any(map(cues.asks_for_a_name, ["What did she say?", "what kind of day", "the whole story"]))
    assert all(map(cues.holds_a_name, ["we saw Rome", 'I read "Emma"', "it runs on AWS"]))
    assert not any(map(cues.holds_a_name, ["Thanks, Sam! Good idea.", "Hey Sam", "so I went"]))


@pytest.mark.parametrize(
    ("text", "is_instruction"),
    [
        ("never mock the database in tests here, we got burned", True),
        ("Looks fine. Please don't add emojis", True),
        ("From now on, answer in French", True),
        ("Nunca uses tabuladores", True),
        ("I have never been to Oslo", False),
        ("never mind, I don't know", False),
    ],
)
def test_what_is_a_standing_instruction(text, is_instruction):
    assert cues.is_instruction(text, is_note=False) == is_instruction


def test_the_quick_scan_finds_each_word_that_the_index_has():
    text = """
        We tried using happiness, abilities and possibilities; she went hoping, dying and running to Zürich
        on Tuesdays.
        Activities: relational load_user_profile(), HTTPServerError, İzmir and
        图书馆。The children's keys were organizational.
    """
    for written in text.split():
        sought = [word for word in words.query_words(written) if word.role != "function"]
        assert WordScanner(sought).side(text).held.bit_count() == len(sought), written
