"""Tells a real password or key from the placeholder, the code or the prose that stands where one could."""

import re

from boxmaker.workers.memory.sanitizer.rule import compiled

# Nothing is learnt from more, and judging a value must not take longer as it grows.
_JUDGED = 200

# Each is spelled out to its end, since a generated password may hold any one of these signs.
_WORDS = r"(?:[a-z_ *.:/|'\"-]++|[A-Z_ -]++|(?:[A-Z]?[a-z]{2,}+[ _.-]?|API|DB)++)"
_PLACEHOLDER = (
    rf"^[<{{\[(]++\$?(?:{_WORDS}\d{{0,2}})?(?:[>}}\])]*+$|[,=] )|<{_WORDS}(?<=\w{{3}})>"
    r"|(?i:^%\(?\w+(?:%|\)s)$|^!(?:ref|secret|vault|env|sub)\b|^\\?[$#](?:[{(]+|\{[\w.]+)$"
    r"|[$#]\{[a-z_][\w.:]++(?:\}|(?<=:)[-?=])|^\$\([a-z<_-]++(?:[ )]|$)|\{\{(?: |[a-z_.]++\}\})"
    r"|\[masked|\.\.\.|\*\*\*|xxxx|(?<![a-z\d])xxx|••|(?<![a-z])(?:your|dummy|fake|sample|insert|todo)"
    r"|example|change.?(?:me|it|this)|replace|redacted|placeholder|^\{\{|[-_]here$|^__\w+__$"
    r"|^(?:~|/(?:home|users|root|tmp|var|opt|mnt|srv|usr|etc|run|work[a-z]*))/[\w.])"
)
_REFERENCE = (
    r"\\?\$(?:[A-Z_][A-Z0-9_]*|[a-z_][a-zA-Z_]*\d?|\d|env:\w+)"  # a variable
    r"|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"  # its name
    r"|\$?(?:[A-Z]{0,4}[a-z]{2,}+|[a-z][.\d]|[A-Z]{3,}+|_|\d{1,3}+|\??\.|::|->)++!?"  # a call or a type
    r"(?:\([rbf]?['\"].*|[(\[](?:[\w'\"$)\]][\w'\"$.,:=/()\[\]-]*+)?|<[A-Z][a-z]+.*)"
    r"|\$?[A-Za-z_]{1,24}\d?(?:(?:\??\.|::|->)[A-Za-z_]{1,32}\d{0,2})+!?"  # an attribute, a host or a file
    r"|(?:~|\.{0,2}|[a-z_-]+)(?:/[a-z_.][a-z_.-]*\d{0,2})+/?|[A-Z]:\\.*|[a-z][a-z0-9+]*://.*|arn:.*"
    r"|[\^~>=v]*\d+(?:\.\d+){1,3}|\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{2,4}"  # a version or a date
    r"|[\w.+-]+@[a-z-]+(?:\.[a-z]+)+|\d+-[a-z]+"  # an address, or a measure such as `16-character`
)
# Words with digits that describe a password and are not one.
_JARGON = (
    r"(?i)1password|base(?:32|58|64)|(?:sha|aes|rsa|[hre]s|utf|u?int|ed|pkcs|k)-?\d+s?|argon2(?:id|i|d)?"
    r"|pbkdf2|md5|oauth2|auth0|2fa|\bv\d\b|\bs3\b|^\d+\+?-?(?:char|digit|bit|byte|word|day|hour|min)\w*"
)
_NOT_A_PASSWORD = (
    r"(?i).*(?:pass|pwd|secret|token|cred|hash|crypt|vault|key|env|user|config|input|prompt|string|field)"
    r"|.*(?:ed|ing|ly|ble|ive|less|ness|tion|ment|ary|ory|ous|ful|ent|ant|al)$"
    r"|(?:postgres|mysql|admin|root|guest|test\w*|none|null|nil|true|false|empty|blank|unset|wrong|correct"
    r"|incorrect|invalid|valid|weak|strong|secure|insecure|short|long|same|simple|random|unique|unknown"
    r"|hidden|written|forgotten|stolen|broken|default|private|public|bitwarden|boolean|varchar|bytes|text"
    r"|value|there|elsewhere|below|above|right|ready|stale|known|reset|okay|complex|minioadmin|whatever"
    r"|local|redis)$"
)


def _stands_in(value: str) -> bool:
    return bool(compiled(_PLACEHOLDER).search(value) or compiled(_REFERENCE).fullmatch(value))


def is_random(value: str) -> bool:
    """Tells whether letters, capitals and digits alternate more than they do in words and names."""
    value = value[:_JUDGED]
    characters = sum(map(str.isalnum, value))
    pieces = len(compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value))
    breaks = pieces - len(compiled(r"[A-Za-z0-9]+").findall(value))
    return breaks >= 3 and breaks * 6 >= characters


def is_wordy(value: str) -> bool:
    """Tells whether words make up most of a value, as they do in a name, a path or a line of code."""
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value[:_JUDGED])
    words = [piece for piece in pieces if len(piece) >= 3 and compiled(r"(?i)[aeiouy]").search(piece)]
    is_unbroken = compiled(r"[a-z\d]{24}|[A-Z\d]{24}").search(value[:_JUDGED])
    return not is_unbroken and sum(map(len, words)) >= 0.6 * sum(map(len, pieces))


def _is_noise(value: str) -> bool:
    """Tells whether a generator made a value, whatever it may look like by chance."""
    if len(set(value)) < 7 or compiled(r"[^!-~]|://").search(value) or compiled(_PLACEHOLDER).search(value):
        return False
    is_mixed = value not in (value.lower(), value.upper()) or compiled(r"[^\W_]{24}").search(value)
    return bool(is_mixed) and not is_wordy(value) and not compiled(r"[a-z_.]{6,}\(").match(value)


def _is_jumbled(value: str) -> bool:
    """Letters alone, in a mix of cases that no camelCase name has."""
    if not value.isalpha() or value.isupper() or sum(map(str.isupper, value)) < 3:
        return False
    vowels = sum(map("aeiouy".__contains__, value.lower()))
    is_camel_case = compiled(r"[a-z]*+(?:[A-Z]{1,5}+[a-z]{2,}+)*+[A-Z]{0,4}").fullmatch(value)
    return not is_camel_case or vowels * 5 < len(value)


def is_key(value: str, _: re.Match[str] | None = None) -> bool:
    """Tells whether a machine made a value."""
    value = value[:_JUDGED]
    if len(value) < 12 or not value.isascii() or " " in value:
        return False
    if is_random(value) and compiled(r"[A-Za-z0-9]{32}|\d[A-Za-z]+\d+[A-Za-z]+\d").search(value):
        # So clearly random that an `xxx` or a dot in it is chance.
        return not compiled(r"://|\$\{|\[masked|^[~.]?/[a-z]+/|^sha\d+[:-]").search(value)
    if len(value) >= 24 and _is_noise(value):
        return True
    if _stands_in(value):
        return False
    runs = compiled(r"[A-Za-z0-9]{12,}").findall(compiled(_JARGON).sub(" ", value))
    if any(compiled(r"\d{3}|\d[A-Za-z]+\d").search(run) and not run.isdigit() for run in runs):
        return True
    is_jumbled = _is_jumbled(value.rstrip("=")) or any(_is_jumbled(run) for run in runs if len(run) >= 24)
    return is_jumbled or (is_random(value) and any(map(str.isdigit, value)))


def is_password(value: str, _: re.Match[str] | None = None) -> bool:
    """Tells whether a person might choose a value that no sentence would hold: it has a digit or a symbol."""
    value = value[:_JUDGED]
    if is_key(value):
        return True
    if len(value) < 6 or _stands_in(value) or not compiled(r"[!-~\xa1-\u07ff]+").fullmatch(value):
        return False
    if len(value) >= 8 and _is_jumbled(value):
        return True
    unstressed = compiled(_JARGON).sub("", value).strip("*").rstrip("!?")
    return bool(compiled(r"\d|[!@#$%^&*+?~].*[A-Za-z]|[A-Za-z][@#$%^&]").search(unstressed))


def is_any_password(value: str, _: re.Match[str] | None = None) -> bool:
    """Judges a value where only a password can stand: plain words count, bar defaults and descriptions."""
    value = value[:_JUDGED]
    if is_password(value) or _is_noise(value):
        return True
    if len(value) < 6 or _stands_in(value):
        return False
    signs = len(compiled(r"[^\w-]").findall(value.strip("*").rstrip("!")))
    if compiled(r"[!-~]+").fullmatch(value) and signs + (not value[1:].islower()) > 1:
        return True
    if compiled(_JARGON).search(value):
        return False
    words = value.split()
    if len(words) > 1:
        prose = r"(?i)\b(?:the|an?|is|in|of|to|be|at|or|see|ask|not|must|from|enter|pass\w*)\b|[^ -~]"
        return len(words) >= 3 and not compiled(prose).search(value)
    word = value.rstrip("!")
    return bool(compiled(r"[\w-]+").fullmatch(word)) and not compiled(_NOT_A_PASSWORD).match(word)
