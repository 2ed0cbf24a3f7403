"""Which notes supersede which, as a pure rule."""

from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.rules.claims import Claims


def note(id, supersedes=None, **labels):
    return Note(id=id, time="", session="s", text=id, supersedes=supersedes, **labels)


def successor(of, *notes, gone=()):
    claims = Claims()
    for each in notes:
        claims.tell(each)
    return claims.successor(of, {each.id for each in notes} - set(gone))


def test_only_a_trusted_note_supersedes_and_a_secret_one_only_its_like():
    old, secret = note("a"), note("a", class_="secret")
    assert successor(old, note("b", "a")) == "b"
    assert successor(old, note("b", "a", untrusted=True)) is None
    assert successor(old, note("b", "a", class_="secret")) is None
    assert successor(secret, note("b", "a", class_="secret")) == "b"


def test_a_chain_holds_without_its_middle_and_ends_without_its_end():
    chain = note("b", "a"), note("c", "b")
    assert successor(note("a"), *chain, gone=["b"]) == "c"
    assert successor(note("a"), *chain, gone=["b", "c"]) is None


def test_a_mere_claim_passes_nothing_on():
    assert successor(note("a"), note("b", "a", untrusted=True), note("c", "b"), gone=["b"]) is None


def test_a_claim_can_be_withdrawn_and_a_ring_ends():
    assert successor(note("a"), note("b", "a"), note("b")) is None
    assert successor(note("a"), note("a", "b"), note("b", "a"), gone=["a", "b"]) is None
