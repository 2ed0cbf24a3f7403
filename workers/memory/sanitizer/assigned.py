"""Finds secrets with no shape of their own by the name that they are given: `password=…`, `my key is …`."""

import re

from boxmaker.workers.memory.sanitizer.rule import Confirm, Shape, compiled
from boxmaker.workers.memory.sanitizer.values import is_any_password, is_key, is_password

_PASSWORD_NAMES = {
    "pass": r"pass(?:word|wort|wd|phrase|code|(?<=[_.\"'-]pass))",
    "pw": r"pw(?:d|(?<![a-z]pw))",
}
_SUFFIX = r"(?:[_-]?(?:base|value|data|string|prod|production|live|staging|dev|new|old|\d))?"
_ASSIGNED = (
    rf"{_SUFFIX}[\\\"'`\]*]{{0,3}}+[ \t]*+(?::\s?str(?:ing)?\s?=|:=|=>|=(?!=)|:(?!:)|>|\n\s*+value:|value="
    rf"|(?<=['\"]),(?=\s?['\"]\w{{0,40}}\d))\*{{0,2}}+"
)
_SAID = (
    r"(?:\s++(?:for|to|of|on|at)(?:\s++[\w.@'-]{1,40}+){1,4}?)?"
    r"(?:'s(?=\s)|\s++(?:is|was|to)\b(?:\s++(?:now|still|set\s++to))?:?|:|\s-(?=\s))"
)
# Up to a space or the next parameter, less the punctuation that closes a sentence or a bracket.
_BARE = (
    r"(?:[^\s\"'`,;&.)\]}<\\]|[,;&](?![\w ]{1,24}=)(?=[!#-&(-~])|[.)\]}<]++(?=[\w!@#$%^&*])|\\(?![nr\"]))++"
)
_VALUE = rf"\s{{0,40}}+\\?[\"'`]?(?P<found>{_BARE})"
_QUOTED = r"(?:(?!\\?(?P=quote))[^\n]){4,200}+(?=\\?(?P=quote))"
_QUOTED_OR_BARE = rf"\s{{0,40}}+\\?(?:(?P<quote>[\"'`])|[\"'`])?(?P<found>(?(quote){_QUOTED}|{_BARE}))"

_PUBLIC_NAME = (
    r"(?:pub(?:lic|lishable)?|cache|sort|primary|partition|foreign|idempotency|gpg|pgp|host|object|s3|site"
    r"|row|routing|redis|lookup|flag|page|next|csrf|continuation|cancell?ation|design|issue|project)[\s_-]?$"
)
# The name of a secret, as in `secret: web-tls-2`.
_SLUG = r"[a-z]+\d?(?:[-_/][a-z]+\d?)+(?:[-_/]v?\d{1,4})?"
_PRIVATE_NAME = (
    r"(?:api|access|secret|private|auth|signing|encryption|master|licen[sc]e|account|app|client)[\s_-]?$"
)


def _is_named_key(found: str, match: re.Match[str]) -> bool:
    """Judges the value of a `key` or `token`. The word before those sets how real it must look."""
    before = match.string[max(match.start() - 32, 0) : match.start()]
    if compiled(_PUBLIC_NAME).search(before) or found.startswith(("pk_", "ssh-")):
        return False
    if compiled(r"://[\w-]*$").search(before) and "@" in found:
        return False  # a user name such as `x-access-token`: the rule for URLs knows where its password ends
    if match[0].startswith("secret") or compiled(_PRIVATE_NAME).search(before):
        return is_key(found) or (
            len(found) >= 8 and is_password(found) and not compiled(_SLUG).fullmatch(found)
        )
    if match[0].startswith("key") and not before.endswith(("_", "-")):
        return is_key(found) and not compiled(r"[0-9a-fA-F-]+|.*[:/{].*").fullmatch(found[:200])
    return is_key(found)


def _is_pin(_: str, match: re.Match[str]) -> bool:
    """Tells a PIN from `pin to 2024`, which fixes a version."""
    return not compiled(r"\bto\s?\d+$").search(match[0])


def _after(cue: str, lead: str, confirm: Confirm) -> Shape:
    return Shape((cue,), lead + _VALUE, confirm)


def _is_named_password(found: str, match: re.Match[str]) -> bool:
    """Judges a password. A plain word counts only if it is quoted, follows a tight `=`, or ends its line."""
    text, (start, end) = match.string, match.span("found")
    is_last = compiled(r"[.!]?[ \t]{0,8}(?:\n|$)").match(text, end)
    is_told = text.endswith((":", ": ", "is "), 0, start)
    if match["quote"] or text[start - 1] == "=" or (is_told and is_last):
        return is_any_password(found)
    return is_password(found)


ASSIGNED_SHAPES = (
    *(
        Shape((cue,), rf"{name}(?:{_ASSIGNED}|{_SAID}){_QUOTED_OR_BARE}", _is_named_password)
        for cue, name in _PASSWORD_NAMES.items()
    ),
    # With nothing but a space before it, as in .netrc and SQL, a value must be no word at all.
    _after(
        "password ",
        r"password[ ]",
        lambda found, _: is_password(found) and not compiled(_SLUG).fullmatch(found),
    ),
    *(
        _after(name, rf"{name}s?(?:{_ASSIGNED}|{_SAID}|[ \t]++(?=[\"']?[\w+/=.-]{{20}}))", _is_named_key)
        for name in ("key", "token", "secret", "credential")
    ),
    _after("auth", rf"auth(?:orization)?{_ASSIGNED}(?:\s?[\"']?(?:basic|token|bot)\s)?", is_key),
    _after(" pass", r"(?:user|login)[^\n]{0,60}?\spass\s?[:=]", is_password),
    _after("redis-cli", r"redis-cli[^\n]{0,120}?\s-a\s", is_password),
    _after("securestring", r"convertto-securestring\s(?:-string\s)?", is_password),
    _after("auth", r"auth\s?=?\s?\([\"'][^\"'\n]{1,64}+[\"'],(?=\s?[\"'])", is_password),
    _after("contrasena", r"contrasena(?:\s++es\b|\s?[:=])", is_password),
    Shape((" as my pass",), r"(?<!\S)(?P<found>\S{6,64}+)\sas\smy\spass(?:word|phrase)", is_password),
    _after("sig=", r"sig=(?<=[?&;]sig=)", is_key),
    _after("sess", r"sess(?:ionid|id)=", is_key),
    _after("login", r"login\s[^\n]{0,80}?(?<=\s)-p\s", is_password),
    Shape(
        ("pin",),
        rf"pin(?<![a-z]pin)(?:\s(?:code|number))?(?:{_SAID}|\s?=)\s?(?P<found>\d{{4,8}})(?![\w-]|\.\d)",
        _is_pin,
    ),
    _after("bearer", r"bearer\s", is_key),
    _after("--pass", r"--pass(?:phrase)?\s", is_password),
    _after("sshpass", r"sshpass\s++-p", is_any_password),
    _after("mysql", r"mysql[^\n]{0,120}?\s-p(?=\S)", is_any_password),
    _after("identified", r"identified\s++(?:with\s++\w{1,40}\s++)?by\s++(?=')", is_any_password),
    _after("curl", r"curl\s[^\n]{0,200}?(?<=\s)(?:-u\s?|--user\s)[\"']?[\w.@-]{1,64}+:(?=\S)", is_password),
)
