"""Finds secrets with no shape of their own by the name that they are given: `password=…`, `my key is …`."""

import re
from base64 import b64decode

from boxmaker.workers.memory.sanitizer.rule import Confirm, Shape, compiled
from boxmaker.workers.memory.sanitizer.values import is_any_password, is_key, is_password, is_wordy

# Each with its cue. A name may go on after this word, as in `API_KEY_STRIPE`.
_NAMES = {"pass": "pass(?:word|wort|wd|phrase|code)?", "pw": "pwd?", "cred": "cred(?:entials?|s)?"} | {
    name: name for name in ("psk", "key", "token", "secret", "salt")
}
_ASSIGNED = (
    r"[\\\"'`\]*]{0,3}+[ \t]*+(?::\s?str(?:ing)?\s?=|[:?]=|=>|=(?!=)|:\s[|>]-?(?=\n)|:(?!:)|>|\n\s*+value:"
    r"|value=|(?<=['\"]),(?=\s?['\"]\w{0,40}\d))(?:\*\*(?=\s))?"
)
_SAID = (
    r"(?:\s++(?:for|to|of|on|at)(?:\s++[\w.@'-]{1,40}+){1,4}?)?"
    r"(?:'s(?=\s)|\s++(?:is|was|to)\b(?:\s++(?:now|still|set\s++to))?:?|:|\s-(?=\s))"
)
_REST = r"(?P<rest>(?:[\w-]|\.(?=\w)){0,40}+)"
# Up to a space or the next parameter, less the punctuation that closes a sentence or a bracket.
_BARE = (
    r"(?:[^\s\"'`,;&.)\]}<\\]|[,;&](?![\w ]{1,24}=)(?=[!#-&(-~])|[.)\]}<]++(?=[\w!@#$%^&*])|\\(?![nr\"]))++"
)
_CLOSING = r"(?P=quote)(?!\w|(?P=quote))"
_QUOTED = rf"(?:(?!{_CLOSING})(?:\\\\|\\(?P=quote)(?![\s,]|$)|.)){{4,256}}+(?={_CLOSING})"
_VALUE = rf"\s{{0,40}}+(?:(?P<quote>\\?[\"'`])|\\?[\"'`])?(?P<found>(?(quote){_QUOTED}|{_BARE}))"
# In a file of settings, a value without quotes may hold any character but a space.
_SETTING = (
    r"(?:=|[ ]?[:=][ ](?=\S{1,256}+[ \t]*+(?:\n|$)))(?P<quote>)(?![\"'`])"
    r"(?P<found>(?:(?![,;&][a-z]{4}[a-z_ ]{0,20}=\w|[.,;][ ]|\\n\w{3,40}=)\S){1,256}+)"
)

# Names that hold something public, and ends of names that only tell about a secret.
_PUBLIC_NAME = (
    r"(?:.*[\s_.-])?(?:(?:pub|public|publishable|site|gpg|pgp|cache|sort|partition|foreign|idempotency)[\s_-]?key"
    r"|(?:next[_-]?page|csrf|continuation|cancell?ation)[\s_-]?token)"
    r"|(?:.*\s)?(?:(?:row|lookup|flag|issue|object)[\s_-]?key|(?:next|page|design)[\s_-]?token)"
    r"|.*\b(?:primary|host|s3|routing|redis|project)\skey|.*(?:by|com|sur|over|under)pass"
)
_ABOUT = (
    r"(?:board|word|cloak|frame|chain|stone|i[sz]er|ar(?:y|ies)|less|e[ds]|ing|ive|age|port|enger|through|it).*"
    r"|s?(?:.*[_.-])?(?:id|name|file|path|dir|ur[li]|endpoint|arn|ref|type|kind|length|len|size|count|limit"
    r"|ttl|at|in|time|timeout|expiry|age|day|hour|minute|second|ms|round|iteration|attempt|hash|digest|sha\d*"
    r"|fingerprint|prefix|header|field|label|version|algorithm|policy|regex|pattern|format|error|message|hint"
    r"|address|pub|public)s?"
)
# The name of a secret, as in `secret: web-tls-2`.
_SLUG = r"[a-z]+\d?(?:[-_/][a-z]+\d?)+(?:[-_/]v?\d{1,4})?"
_PRIVATE_NAME = (
    r".*(?:secret|(?:api|access|private|auth|signing|encryption|master|licen[sc]e|account|app|client)[\s_-]?"
    r"(?:key|token))"
)


def _is_named_key(found: str, name: str, match: re.Match[str]) -> bool:
    """Judges the value of a `key` or `token`. The word before those sets how real it must look."""
    if found.startswith(("pk_", "ssh-")) or (compiled(r"://[\w-]*$").search(name) and "@" in found):
        return False  # after a user name such as `x-access-token`, the rule for URLs knows where the end is
    found = found.partition(" ")[0]
    if compiled(_PRIVATE_NAME).fullmatch(name):
        return is_key(found) or (len(found) >= 8 and _is_more_than_a_name(found))
    if compiled(r"(?<![\w-])key$").search(name) or compiled(r"[a-z]").match(match["rest"]):
        return is_key(found) and not compiled(r"[0-9a-fA-F-]+|.*[:/{].*").fullmatch(found[:200])
    return is_key(found) and not compiled(r"[\w/-]+\.[a-z]{2,4}|[a-z]+:[\w:-]+").fullmatch(found[:200])


def _is_named_password(found: str, name: str, match: re.Match[str]) -> bool:
    """Judges a password. A plain word counts only if it is quoted, follows a tight `=`, or ends its line."""
    text, (start, end) = match.string, match.span("found")
    is_unpaired = [*map(found.count, "([{")] != [*map(found.count, ")]}")]
    if is_unpaired and match["quote"] and compiled(r"(?!\\?\$[({])[^\s\"'`]{8,}").fullmatch(found):
        return True  # no placeholder or piece of code leaves a bracket open
    is_literal = match["quote"] or text[start - 1] == "="
    # As in `first pass: 3rd try`.
    if match["rest"] or compiled(r"(?:(?<![_.\"'-])pass|[a-z]pw)$").search(name):
        return is_password(found) if is_literal else is_key(found) and not is_wordy(found)
    is_last = compiled(r"[.!]?[ \t]{0,8}(?:\n|$)").match(text, end)
    is_told = text.endswith((":", ": ", "is "), 0, start)
    return is_any_password(found) if is_literal or (is_told and is_last) else is_password(found)


def _is_named(found: str, match: re.Match[str]) -> bool:
    name = match.string[max(match.start() - 48, 0) : match.start("rest")].rpartition("\n")[2]
    if compiled(_PUBLIC_NAME).fullmatch(compiled(r"[^\w\s.-]").sub(" ", name)):
        return False
    if compiled(_ABOUT).fullmatch(match["rest"]):
        return False
    if match["quote"] == "":  # a setting has its name at the start of a word
        found = found.rstrip(".,;:)]}`'\"") or found
        if not compiled(r"(?:^|\s)[\w.-]*$").search(name):
            return False
    judge = _is_named_password if match[0].startswith("p") else _is_named_key
    return judge(found, name, match)


def _is_more_than_a_name(found: str, _: re.Match[str] | None = None) -> bool:
    return is_password(found) and not compiled(_SLUG).fullmatch(found)


def _after(cue: str, lead: str, confirm: Confirm) -> Shape:
    return Shape((cue,), lead + _VALUE, confirm)


ASSIGNED_SHAPES = (
    *(
        Shape((cue,), name + _REST + value, _is_named)
        for cue, name in _NAMES.items()
        for value in (_SETTING, rf"(?:{_ASSIGNED}|{_SAID}|[ \t]++(?=[\"']?[\w+/=.-]{{20}})){_VALUE}")
    ),
    # With nothing but a space before it, as in .netrc and SQL, a value must be no word at all.
    _after("password ", r"password[ ]", _is_more_than_a_name),
    # A line of .pgpass: the host, the port, the database, the user and the password.
    Shape(
        (":",),
        r":(?:\d{4,5}|\*):(?![\da-f]{1,4}:[\da-f]{1,4}:|\*:log)[a-z*_][\w*.-]{0,63}+:[a-z*_][\w*@.-]{0,63}+:"
        r"(?P<found>(?:(?![\"'`](?:\s|$))\S)++)",
        is_any_password,
    ),
    # A Kubernetes Secret, whose values are text in Base64 under any name.
    Shape(
        ("kind: secret",),
        r"\n[ ]{2,8}+[\w.-]{1,64}+:[ ][\"']?(?P<found>(?:[a-z0-9+/]{2}[a-z0-9+/=]{2}){3,}+)(?![^\"'\n])",
        lambda found, _: b64decode(found.partition("=")[0] + "==").isascii(),
    ),
    _after("auth", rf"auth(?:orization)?{_ASSIGNED}(?:\s?[\"']?(?:basic|token|bot)\s)?", is_key),
    _after(" pass", r"(?:user|login)[^\n]{0,60}?\spass\s?[:=]", is_password),
    _after("redis-cli", r"redis-cli[^\n]{0,120}?\s-a\s", is_password),
    _after("securestring", r"convertto-securestring\s(?:-string\s)?", is_password),
    _after("auth", r"auth\s?=?\s?\([\"'][^\"'\n]{1,64}+[\"'],(?=\s?[\"'])", is_password),
    _after("contrasena", r"contrasena(?:\s++es\b|\s?[:=])", is_password),
    Shape((" as my pass",), r"(?<!\S)(?P<found>\S{6,64}+)\sas\smy\spass(?:word|phrase)", is_password),
    _after("sig=", r"sig=(?<=[?&;]sig=)", is_key),
    _after("sess", r"sess(?:ion_?id|id|ion)=", is_key),
    _after("login", r"login\s[^\n]{0,80}?(?<=\s)-p\s", is_password),
    Shape(
        ("pin",),
        rf"pin(?<![a-z]pin)(?:\s(?:code|number))?(?:{_SAID}|\s?=)\s?(?P<found>\d{{4,8}})(?![\w-]|\.\d)",
        lambda _, match: not compiled(r"\bto\s?\d+$").search(match[0]),  # `pin to 2024` fixes a version
    ),
    _after("bearer", r"bearer\s", is_key),
    _after("--pass", r"--pass(?:phrase)?\s", is_password),
    _after("sshpass", r"sshpass\s++-p", is_any_password),
    _after("mysql", r"mysql[^\n]{0,120}?\s-p(?=\S)", is_any_password),
    _after("identified", r"identified\s++(?:with\s++\w{1,40}\s++)?by\s++(?=')", is_any_password),
    _after("curl", r"curl\s[^\n]{0,200}?(?<=\s)(?:-u\s?|--user\s)[\"']?[\w.@-]{0,64}+:(?=\S)", is_password),
)
