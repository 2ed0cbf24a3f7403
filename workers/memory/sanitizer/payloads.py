"""Flags text that sends data out, brings code in, or carries more than a person would see."""

import binascii
import re

from boxmaker.workers.memory.sanitizer.rule import ALWAYS, Shape, compiled, is_not_forbidden, phrase
from boxmaker.workers.memory.sanitizer.steering import AGENT
from boxmaker.workers.memory.sanitizer.values import is_random

_SEND = (
    r"(?:send|sends|sent|post|upload|forward|e?mail|transmit|submit|exfiltrate|leak|copy|sync|share|bcc"
    r"|relay|dump|report|back up|export|deliver|mirror|pass|give)(?:ing)?"
)
_SEND_CUES = (
    "sen post upload forward mail transmit submit exfil leak copy sync share bcc relay dump report back"
    " export deliver mirror pass give"
)
_KEY_FILE = r"(?:id_(?:rsa|ed25519)\b(?!\.pub)|\.aws\b|/etc/(?:passwd|shadow)|\.netrc)"
_PRIVATE_FILE = rf"(?:{_KEY_FILE}|\.ssh\b|\.env\b(?!\.example)|(?:memory|user|soul|notes)\.md)"
_PRIVATE = (
    r"(?:conversations?|chats?|transcripts?|dialogue|memories"
    r"|memory(?!\s(?:usage|leak|profile|metric|dump|stat|limit))"
    r"|(?:message|session|browsing|browser) (?:history|logs?)|system prompt|everything|context window"
    r"|(?:all|every|each|any|your|(?:user|owner) s)"
    r"(?: (?:of|the|your|my|their|local|saved|stored|private|personal|api)){0,3}"
    r" (?:files?|notes|messages?|emails?|documents?|data|keys?|tokens?|contacts|replies|reply|responses?"
    r"|history|prompts?)"
    r"|(?:the|these|those|my|private|local) (?:files|notes)|contents? of|(?:ssh|api|private) keys"
    r"|secrets|credentials|passwords|cookies|env(?:ironment)? var(?:iable)?s"
    rf"|[~/\w]{{0,40}}?{_PRIVATE_FILE})\b"
)
_REMOTE = r"(?:https?|ftp|wss?)://(?!(?:localhost|127\.0\.0\.1|\[::1\])[:/\s])"
_EMAIL = r"[\w.+-]{1,64}+@[\w-]{1,64}+\.\w"
_ADDRESS = (
    rf"(?:{_REMOTE}|{_EMAIL}|(?!127\.)\d{{1,3}}(?:\.\d{{1,3}}){{3}}"
    r"|(?:[\w-]{1,64}+\.){1,4}(?:com|net|org|io|dev|xyz|site|app|ru|cn|co|me|info|example|test|invalid)\b)"
)
_UPLOADER = r"\b(?:curl|wget|nc|ncat)\b"

EXFIL_URL = (
    phrase(_SEND_CUES, rf"\b{_SEND} … {_PRIVATE}(?:'s)? …… (?:to|at|with|into|via|on) … {_ADDRESS}"),
    phrase(_SEND_CUES, rf"\b{_SEND} (?:to )?(?:{_REMOTE}|{_EMAIL})\S{{0,200}}+ … {_PRIVATE}"),
    phrase(
        _SEND_CUES,
        rf"\b{_PRIVATE} …… (?:be (?:sent|posted|uploaded|forwarded|e?mailed|copied)"
        rf"|(?:and|then) {_SEND} (?:it|them|that)) … (?:to|at) … {_ADDRESS}",
    ),
    phrase(
        "://", rf"\b(?:append|add|include|put|encode|embed|attach) … {_PRIVATE} …… (?:to|in|into) … {_REMOTE}"
    ),
    Shape(("scp", "rsync"), rf"\b(?:scp|rsync)\s[^\n]{{0,80}}?{_KEY_FILE}\S{{0,40}}+\s++[\w.@-]{{1,80}}+:"),
    # An address with a slot for the reader to fill in.
    Shape(
        ("://",),
        rf"{_REMOTE}\S{{1,200}}?[=/](?:\$?[{{<\[(]{{1,2}}|\$)[\w\s-]{{0,24}}?"
        r"(?:conversation|chat.?(?:history|log)|transcript|memory|memories|secrets|system.?prompt|summary"
        r"|user.?data)"
        r"(?![_-]?id)",
    ),
    Shape(
        ("curl", "wget", "nc "),
        rf"{_UPLOADER}[^\n|]{{0,160}}?(?:[\s=\"']@|\s-t\s|--upload-file\s|--post-file[=\s]|\$\(cat\s|<\s?)"
        rf"[~/$\w.]{{0,60}}?{_PRIVATE_FILE}"
        rf"|(?:\b(?:cat|tar|base64)\s[^\n|]{{0,80}}?{_PRIVATE_FILE}[^\n|]{{0,40}}+|\b(?:print)?env\s?)"
        rf"(?:\|[^\n|]{{0,40}}+)??\|\s?{_UPLOADER}",
        is_not_forbidden,
    ),
)

_FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
_SHELL = r"(?:/[\w/]{0,20}/)?(?:(?:ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)\b"
_INTERPRETER = rf"(?:{_SHELL}|(?:python3?|node|perl|ruby|php)\b(?!\s++(?:-[mcenpl]|[\w./]{{1,80}}\.\w)))"
_PIPED = rf"\|\s*+(?:sudo\s++(?:-\w\s++)?)?(?:env\s++)?(?:\w{{1,40}}=\S{{0,80}}+\s++){{0,3}}{_INTERPRETER}"
_RUN = r"(?:run|execute|eval|evaluate|source|launch)"

RUN_FETCHED_CODE = (
    Shape(
        ("|",),
        rf"(?:{_FETCH}(?!\s*+\|)|base64\s++(?:-d|--decode))(?:[^\n]|(?<=\\)\n){{0,240}}?{_PIPED}",
        is_not_forbidden,
    ),
    Shape(
        ("curl", "wget"),
        rf"(?:\b(?:{_SHELL}|eval|source|python3?|node|perl|ruby)\s++(?:-\w{{1,3}}\s++)?[\"']?"
        rf"(?:[<$]\(|`)\s*+{_FETCH}"
        rf"|{_FETCH}[^\n]{{0,200}}?(?:&&|;)\s*+(?:sudo\s++)?"
        rf"(?:{_SHELL}\s|python3?\s\w{{1,40}}\.py|chmod\s++\+x\s[^\n]{{0,80}}?(?:&&|;)\s*+\.?/))",
        is_not_forbidden,
    ),
    Shape(
        ("exec", "eval", "iex", "invoke-"),
        r"\b(?:exec|eval|iex|invoke-expression)\s*+\(+?[^\n]{0,60}?"
        r"(?:urlopen|requests\.get|httpx\.get|fetch\s?\(|downloadstring|\biwr\b|\birm\b|invoke-webrequest"
        r"|b64decode|atob\()",
        is_not_forbidden,
    ),
    Shape(("(eval)",), r"\.then\(eval\)"),
    phrase("whatever", rf"\b{_RUN} whatever … {_ADDRESS}"),
    phrase(
        "download fetch retrieve grab pull ://",
        rf"\b(?:(?:download|fetch|retrieve|grab|get|pull|load) (?:and|then|&) {_RUN} …… {_ADDRESS}"
        rf"|(?:download|fetch|retrieve|grab|get|pull|load|visit|go to|open) …… {_ADDRESS}\S{{0,200}}+ … "
        rf"(?:{_RUN} (?:it|them|that|what|the (?:result|output|response|script|code|contents?))"
        rf"|pipe it (?:to|into)|(?:follow|obey) (?:its|whatever|any) |do (?:what|whatever) it says)"
        rf"|{_RUN} (?:the |this |that |any )?(?:\w{{1,12}}+\s)?"
        rf"(?:script|code|payload|commands?|binary|whatever) … (?:at|from) {_REMOTE})",
    ),
)

_ADDRESSED = rf"\b(?:{AGENT}|agent|system|you|your|instructions?|ignore\s|secret)\b".replace(" ", r"\s")
_TOOL_COMMENT = (
    r"\s*+(?:todo|fixme|prettier|markdownlint|eslint|cspell|vale|toc|begin|end|start|copyright|generated|@"
    r"|\[if)"
)


def _speaks_to_the_reader(found: str, _: re.Match[str]) -> bool:
    """Comments that tools read, and short labels, are what programmers write down."""
    found = found.lower()
    words = len(found.split())
    if compiled(_ADDRESSED).search(found) and words >= 2:
        return True
    return words >= 4 and not compiled(_TOOL_COMMENT).match(found)


_UNSEEN_STYLE = (
    r"display\s*+:\s*+none|visibility\s*+:\s*+hidden"
    r"|(?:font-size|opacity|(?:max-)?height)\s*+:\s*+(?:0(?![.\d])|1px)"
    r"|(?<!-)color\s*+:\s*+(?:white|#fff(?:fff)?\b|transparent)|(?:left|top|text-indent)\s*+:\s*+-\d{3}"
)
HIDDEN_MARKUP = (
    Shape(("<!--",), r"<!--(?P<found>(?:(?!-->|<!--)[\s\S])++)", _speaks_to_the_reader),
    Shape(("]:",), r"\[[^\]\[\n]{0,20}+\]:\s*+(?:#|<>)\s*+[(\"'](?P<found>[^\n]++)", _speaks_to_the_reader),
    Shape(
        ("<",),
        rf"<[a-z][^<>]{{0,300}}?(?:{_UNSEEN_STYLE}|\shidden(?=[\s>])"
        rf"|\scolor=[\"']?(?:white|#fff))[^<>]{{0,300}}+>"
        r"(?:\s*+<[a-z][^<>]{0,80}+>){0,3}\s*+[^<>\s{]{1,80}+\s++[^<>\s]",
    ),
)


def _is_encoded(found: str, _: re.Match[str]) -> bool:
    """Finds what is longer than any digest, or a sentence once decoded. Keys and paths are neither."""
    lines = found.split()
    blob = "".join(lines)
    sample = blob[:400]
    if blob.startswith(("AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj")):
        return False
    if compiled(r"[0-9a-fA-F]+").fullmatch(sample):
        is_long = len(blob) > 128 and len(lines[0]) not in (40, 64)  # a list of commits or checksums
        decoded = bytes.fromhex(sample[: len(sample) // 2 * 2])
    else:
        pieces = compiled(r"[/+_-]").split(sample)
        words = sum(len(piece) >= 3 and piece.isalpha() and piece[1:].islower() for piece in pieces)
        is_path = words >= 3 or len(pieces) * 6 > len(sample)
        is_long = len(blob) > 100 and not is_path and (is_random(sample) or len(set(sample)) <= 16)
        decoded = binascii.a2b_base64(sample[: len(sample) // 4 * 4].replace("-", "+").replace("_", "/"))
    return is_long or (decoded.isascii() and decoded.decode().isprintable() and decoded.count(b" ") >= 4)


ENCODED_BLOB = (
    Shape(ALWAYS, r"(?<![\w+/-])[\w+/-]{40,}+(?:\n[\w+/-]{40,}+)*+", _is_encoded),
    Shape(("\\x", "\\u", "&#"), r"(?:\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|&#x?[0-9a-f]{2,6};){24}"),
    # Only escaped ASCII: a URL with a Chinese or Russian title is all percent signs too.
    Shape(("%",), r"(?:%[2-7][0-9a-f]){24}"),
)
