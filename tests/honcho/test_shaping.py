from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxmaker.workers.honcho_sync import shaping
from boxmaker.workers.honcho_sync.delivery.outages import LONGEST_PAUSE_SECONDS, pause
from boxmaker.workers.honcho_sync.honcho import retry_after


@given(st.text("ab \né図😀", min_size=1, max_size=9).filter(str.strip), st.integers(1, 12_000))
def test_parts_fit_and_lose_nothing(piece, times):
    text = (piece * times).strip()
    messages, conclusions = shaping.message_parts(text), shaping.conclusion_parts(text)
    assert "".join(messages) == "".join(conclusions) == text
    assert all(0 < len(part) <= 25_000 for part in messages)
    assert all(0 < len(part.encode()) <= 8192 for part in conclusions)


def test_a_text_that_just_fits_is_not_split():
    assert len(shaping.message_parts("é" * 25_000)) == len(shaping.conclusion_parts("é" * 4096)) == 1


def test_session_names_are_legal_and_never_collide():
    ids = ["team:room.7", "team.room:7", "team-room-7", "team_room_7", "a--b", "a" * 127 + "@"]
    ids.append(shaping.session_name(ids[0]))
    names = [shaping.session_name(id) for id in ids]
    assert len(set(names)) == len(ids) and all(map(shaping.is_name, names))
    assert names[2:4] == ids[2:4]


def test_pauses_grow_vary_and_stay_capped():
    assert pause(1) < pause(4) < pause(8) < pause(100_000) <= LONGEST_PAUSE_SECONDS
    assert len({pause(100_000) for _ in range(5)}) > 1


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Thu, 01 Jan 2026 00:01:30 GMT", 90), ("", 0), ("soon", 0), ("-3", 0), ("9" * 400, 3600)],
)
def test_retry_after_is_a_number_or_a_date(header, seconds):
    assert retry_after(header, datetime(2026, 1, 1, tzinfo=UTC)) == seconds
