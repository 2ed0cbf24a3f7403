"""Finds the stored terms that somebody may have meant by part of a word, or by a slip in it. Pure."""

from difflib import get_close_matches

SHORTEST_PART, SHORTEST_SLIP = 4, 5  # letters
ALIKE = 0.82  # lets through one letter more or less, and from six letters on one that is wrong or misplaced
MOST_MEANT = 3


def meant(typed: str, stored: set[str]) -> list[str]:
    """Picks among the `stored` terms that have the same first letter. Both they and `typed` are stems."""
    if len(typed) < SHORTEST_PART or not typed.isalpha():
        return []
    others = sorted(term for term in stored if term[0] == typed[0] and term.isalpha())
    found = sorted((term for term in others if term.startswith(typed)), key=len)
    if len(typed) >= SHORTEST_SLIP:
        alike = [term for term in others if abs(len(term) - len(typed)) <= 2 and len(term) >= SHORTEST_SLIP]
        found += get_close_matches(typed, alike, MOST_MEANT, ALIKE)
        # Half of an ending is not stemmed away: `stagin` stands for `staging`, whose stem is `stage`.
        found += (term for term in alike if term[-1] == "e" and typed.startswith(f"{term[:-1]}i"))
    return list(dict.fromkeys(found))[:MOST_MEANT]
