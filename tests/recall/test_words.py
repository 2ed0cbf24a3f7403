from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues, dates, passages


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


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("on 2026-02-03", "2026-02-03", "2026-02-03"),
        ("on 3rd of February, 2025", "2025-02-03", "2025-02-03"),
        ("Feb 3,2025", "2025-02-03", "2025-02-03"),
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("in June", "2026-06-01", "2026-06-30"),
        ("in may we met", "2026-05-01", "2026-05-31"),
        ("the 3 May meeting", "2026-05-03", "2026-05-03"),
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
    "query",
    [
        *("may I march", "port 2024", "30 February 2026", "2026-13-01", "2026-00-10", "this may work"),
        *("step 3 may fail", "logging in may be slow", "in 2048 bytes", "a limit of 2000", "in 2020 ms"),
    ],
)
def test_what_is_no_date(query):
    assert dates.periods(query, date(2026, 10, 7))[0] == []


@pytest.mark.parametrize(
    ("text", "is_instruction"),
    [
        ("never mock the database in tests here, we got burned", True),
        ("Looks fine. Please don't add emojis", True),
        ("From now on, answer in French", True),
        ("Nunca uses tabuladores", True),
        ("do not commit site.config.ts, that change is for a test", False),
        ("don't push yet", False),
        ("stop for a second, so the issue was in git", False),
        ("what do we do with commits, always fill in the trailer?", False),
        ("I have never been to Oslo", False),
        ("never mind, I don't know", False),
    ],
)
def test_what_is_a_standing_instruction(text, is_instruction):
    assert cues.is_instruction(text, is_note=False) == is_instruction
