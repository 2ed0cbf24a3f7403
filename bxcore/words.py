"""A text's searchable terms. The index, the snippets and `bxctl recall` must agree on them.

A change here changes what is indexed: raise `VERSION` in the index too.
"""

import re
import unicodedata
from collections.abc import Iterator

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

LONGEST_TERM = 200  # bytes

# Scripts that put no space between words, or whose words take endings: Thai, Lao, Khmer, kana, Han, Hangul.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecd\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"
)
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u200b-\u200d]")
_CONTRACTION = re.compile(r"\b[a-z]{2,6}n['’]t\b|(?<=\w)['’](?:s|m|d|re|ve|ll)\b", re.IGNORECASE)
_COMPOUND_SIGN = re.compile(r"[-_./:\\+#][\w+]|[A-Z](?<=\w.)|\d|#")
_NAME = re.compile(r"\w+(?:(?:[-./\\]|::)\w+)*(?:\+\+|#)?")
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_SEPARATORS = re.compile(r"[\W_]+")
_WRITTEN_WORD = re.compile(f"([{_UNSPACED}])|(?:(?![{_UNSPACED}])[\\w\u0300-\u036f])+(?:\\+\\+|#)?")

_ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(LONGEST_TERM))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)

# The stemmer knows endings only. In each group, the first form stands for the others.
_IRREGULAR_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank drunk,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found,
    fly flew flown, foot feet, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    keep kept, know knew known, learn learnt, lend lent, lose lost, make made, man men, mean meant, meet met,
    mouse mice, pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,
    shoot shot, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, tooth teeth, understand understood, wake woke woken, wear wore worn, win won,
    woman women, write wrote written
"""
_BASE_FORMS = {
    form: forms[0] for forms in map(_ANALYZER.analyze, _IRREGULAR_FORMS.split(",")) for form in forms[1:]
}

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being between both but by
    can could did do does doing done during each for from had has have having he her here hers herself him
    himself his how i if in into is it its itself just me might more most must my myself no nor not of off
    on once only or other our ours out over please she should so some such than that the their theirs them
    themselves then there these they this those through to too until up us very was we were what when where
    which while who whom whose why will with would you your yours yourself
"""
# Chinese and Korean particles; and single Thai, Lao, Khmer and kana letters, which are only sounds.
_STOP_CHARACTERS = [
    *"的了是在我你他她们們吗嗎呢和就不这這那个個什么麼有은는이가을를에의도다요",
    *map(chr, [*range(0x0E01, 0x0ECE), *range(0x1780, 0x17D4), *range(0x3041, 0x30FD)]),
]
STOP_TERMS = frozenset(_ANALYZER.analyze(_STOP_WORDS) + _STOP_CHARACTERS)

# Two kinds of word that are searched for, but do not say what a query is about: those that only put the
# question, and those that any request may hold.
_ASKING_WORDS = "anything ask discuss know mention recall remember remind say something talk tell"
_FILLER_WORDS = """
    ahead chat continue conversation fine get give go good great happen hello help hey hi let like look make
    many much need next nice now ok okay one really right see show still sure take thank thing think try use
    want way well work yeah yes
"""
ASKING_TERMS = frozenset(_ANALYZER.analyze(_ASKING_WORDS))
FILLER_TERMS = STOP_TERMS.union(ASKING_TERMS, _ANALYZER.analyze(_FILLER_WORDS))

# These narrow a subject but are none: a text that shares only one of them is likely about something else.
_EVERYDAY_WORDS = """
    always another around away back bad best better big day different early else enough ever every few
    find first five four high hour keep kind last late least less little long lot low maybe minute month
    never new often old part people put same second several since small soon start three time today two type
    week whether within without year yet
"""
EVERYDAY_TERMS = FILLER_TERMS.union(_ANALYZER.analyze(_EVERYDAY_WORDS))


def terms(text: str) -> list[str]:
    """Every term of `text`: its words folded and stemmed, and each name both whole and in parts."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
        text = _UNSPACED_RUN.sub(_characters_and_pairs, text.encode(errors="replace").decode())
    if "'" in text or "’" in text:
        text = _CONTRACTION.sub(lambda match: "not" if match[0][-1] in "tT" else "", text)
    if _COMPOUND_SIGN.search(text):
        names = (name for name in _NAME.findall(text) if not (name.isalpha() and name[1:].islower()))
        text = " ".join([text, *(form for name in names for form in _other_forms(name))])
    return [_BASE_FORMS.get(term, term) for term in _ANALYZER.analyze(text)]


def query_terms(query: str) -> list[str]:
    """The terms worth looking for, once each. Stop words count only when there is nothing else."""
    every = list(dict.fromkeys(terms(query)))
    return [term for term in every if term not in STOP_TERMS] or every


def matches(text: str, wanted: frozenset[str]) -> Iterator[tuple[int, int, frozenset[str]]]:
    """The start and end of each written word that holds wanted terms, and those terms."""
    known: dict[str, frozenset[str]] = {}
    for word in _WRITTEN_WORD.finditer(text):
        start, end = word.span()
        if word[1]:
            held = wanted.intersection((word[1], text[start : end + 1], text[max(start - 1, 0) : end]))
        elif word[0] in known:
            held = known[word[0]]
        else:
            held = known[word[0]] = wanted.intersection(terms(word[0]))
        if held:
            yield start, end, held


def _characters_and_pairs(run: re.Match[str]) -> str:
    letters = run[0]
    return " ".join(["", *letters, *map(str.__add__, letters, letters[1:]), ""])


def _other_forms(name: str) -> Iterator[str]:
    """What the analyzer would miss. `load_user` and `loadUser` both get `loaduser`, `load` and `user`."""
    if name.endswith(("++", "#")):
        yield name.replace("++", "plusplus").replace("#", "sharp")
    segments = re.split(r"[./\\:]+", name)
    for whole in dict.fromkeys([name, re.split(r"[/\\]", name)[-1], *segments]):
        if len(words := _SEPARATORS.split(whole.strip("_+#"))) > 1:
            yield "".join(words)
    for word in _SEPARATORS.split(name):
        pieces = _PIECE.findall(word)
        is_hash = len(pieces) > 2 and len(word) < 3 * len(pieces) and not word.isalpha()
        if len(pieces) > 1 and not is_hash:  # a hash's scraps would match anything
            yield from (piece for piece in pieces if len(piece) > 1)
