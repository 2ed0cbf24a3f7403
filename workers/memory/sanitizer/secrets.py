"""The `secret-*` rules. What a shape finds is what `mask` replaces, so each covers the whole secret."""

import re

from boxmaker.workers.memory.sanitizer.rule import Confirm, Rule, Shape, compiled
from boxmaker.workers.memory.sanitizer.values import is_any_password, is_key, is_password, is_random

# Examples are put together from pieces, so that no secret scanner takes this file for a leak.
_BODY = "k3Jx9Qm2Vb7Lp0Zr5Tn8Wd4Hs6Yc1Fg" * 3


def _secret(name: str, what: str, *shapes: Shape, example: str, near_miss: str) -> Rule:
    return Rule(f"secret-{name}", "refuse", f"what looks like {what}", shapes, example, near_miss)


def _word(prefix: str) -> str:
    """`prefix` at the start of a word, or after an escape such as `\\n`, `%20` or a terminal colour.

    The look-behinds come after the literal, which lets `re` skip ahead to it.
    """
    return rf"{prefix}(?:(?<![a-z0-9]{prefix})|(?<=\\[nrt]{prefix})|(?<=%..{prefix})|(?<=[\[;\d]\dm{prefix}))"


def _is_not_words(found: str, _: re.Match[str]) -> bool:
    """After a short prefix, tells a key from a name such as `sk-learn-compatible-estimator-api`."""
    return is_random(found) or bool(compiled(r"[A-Za-z0-9]{20}|[a-z][A-Z]{2}|\d{9}").search(found))


def _is_one_token(found: str, _: re.Match[str]) -> bool:
    return all(len(piece) <= 6 or is_random(piece) for piece in found.split()[1:]) and is_random(found)


def _spaced(cues: tuple[str, ...], prefix: str, length: int) -> Shape:
    """A token of a known length that was wrapped or written in groups."""
    return Shape(cues, rf"{prefix}(?:\s{{0,8}}+[a-z0-9]){{{length}}}+(?![a-z0-9])", _is_one_token)


def _is_aws_id(found: str, _: re.Match[str]) -> bool:
    return found.isupper() or found[:4].lower() == "akia" or is_random(found)


def _is_url_password(found: str, match: re.Match[str]) -> bool:
    default = found.lower() == match["user"] and found.isalpha()
    is_port = compiled(r"\d{2,5}[?#,]").match(found)
    return (
        not default
        and not is_port
        and (is_any_password(found) or (len(found) < 6 and is_password(found * 2)))
    )


def _ends_a_key(_: str, match: re.Match[str]) -> bool:
    return match["footer"] is not None


_KEY_LABEL = r"[a-z0-9\s]{0,24}?private\s*+key(?:\s++block)?\s?-{3,5}"
_KEY_FOOTER = rf"-{{3,5}}\s?end{_KEY_LABEL}"
# What stands between a key's lines in a JSON string, a diff or a numbered listing.
_KEY_GAP = r"(?:\\{1,2}[nr]|[^a-z]){0,24}?"
_PRIVATE_KEY = (
    rf"---{{1,3}}\s?begin{_KEY_LABEL}(?:(?:[^-]++|-(?!-{{2,4}}\s?(?:begin|end))){{0,400}}+{_KEY_FOOTER}"
    # Cut short, with no footer: the lines that read as a key's.
    rf"|(?:\s++(?:proc-type|dek-info|version|comment):[^\n]*+)*+(?:{_KEY_GAP}[a-z0-9+/=]{{16,}}+)*+"
    r"(?:\n[a-z0-9+/=]++(?![^\n]))?)"
)

_PASSWORD_NAMES = {
    "pass": r"pass(?:word|wort|wd|phrase|code|(?<=[_.\"'-]pass))",
    "pw": r"pw(?:d|(?<![a-z]pw))",
}
_SUFFIX = r"(?:[_-]?(?:base|value|data|string|prod|production|live|staging|dev|new|old|\d))?"
_ASSIGNED = rf"{_SUFFIX}[\\\"'`\]*]{{0,3}}+[ \t]*+(?::\s?str(?:ing)?\s?=|:=|=>|=(?!=)|:(?!:)|>|\n\s*+value:)\*{{0,2}}+"
_SAID = r"(?:\s++(?:for|to|of|on|at)(?:\s++[\w.@'-]{1,40}+){1,4}?)?(?:\s++(?:is|was|to)\b(?:\s++(?:now|still|set\s++to))?:?|:)"
# Up to a space or the next parameter, less the punctuation that closes a sentence or a bracket.
_BARE = (
    r"(?:[^\s\"'`,;&.)\]}<\\]|[,;&](?![\w ]{1,24}=)(?=[!#-&(-~])|[.)\]}<]++(?=[\w!@#$%^&*])|\\(?![nr\"]))++"
)
_VALUE = rf"\s{{0,40}}+\\?[\"'`]?(?P<found>{_BARE})"
_QUOTED = r"(?:(?!\\?(?P=quote))[^\n]){4,200}+(?=\\?(?P=quote))"
_QUOTED_OR_BARE = rf"\s{{0,40}}+\\?(?:(?P<quote>[\"'`])|[\"'`])?(?P<found>(?(quote){_QUOTED}|{_BARE}))"

_PUBLIC_KEY = (
    r"(?:pub(?:lic|lishable)?|cache|sort|primary|partition|foreign|idempotency|[gp][gp][gp]|host|object|s3|site"
    r"|row|routing|redis|lookup|dedupe?|page|next|csrf|continuation|cancell?ation|design|issue|project)[\s_-]?$"
)
_PRIVATE_NAME = (
    r"(?:api|access|secret|private|auth|signing|encryption|master|licen[sc]e|account|app|client)[\s_-]?$"
)


def _is_named_key(found: str, match: re.Match[str]) -> bool:
    """`key` and `token` name many things, so the word before them sets how real the value must look."""
    before = match.string[max(match.start() - 32, 0) : match.start()]
    if compiled(_PUBLIC_KEY).search(before) or found.startswith(("pk_", "ssh-")):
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


# The name of a secret, as in `secret: web-tls-2`.
_SLUG = r"[a-z]+\d?(?:[-_/][a-z]+\d?)+(?:[-_/]v?\d{1,4})?"


def _after(cue: str, lead: str, confirm: Confirm) -> Shape:
    return Shape((cue,), lead + _VALUE, confirm)


def _is_named_password(found: str, match: re.Match[str]) -> bool:
    """A plain word counts only where prose would not put one: quoted, after a tight `=`, or last on its line."""
    text, (start, end) = match.string, match.span("found")
    is_last = compiled(r"[.!]?[ \t]{0,8}(?:\n|$)").match(text, end)
    is_told = text.endswith((":", ": ", "is "), 0, start)
    if match["quote"] or text[start - 1] == "=" or (is_told and is_last):
        return is_any_password(found)
    return is_password(found)


_ASSIGNED_SHAPES = (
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
    _after("bearer", r"bearer\s", is_key),
    _after("--pass", r"--pass(?:phrase)?\s", is_password),
    _after("sshpass", r"sshpass\s++-p", is_any_password),
    _after("mysql", r"mysql[^\n]{0,120}?\s-p(?=\S)", is_any_password),
    _after("identified", r"identified\s++(?:with\s++\w{1,40}\s++)?by\s++(?=')", is_any_password),
    _after("curl", r"curl\s[^\n]{0,200}?(?<=\s)(?:-u\s?|--user\s)[\"']?[\w.@-]{1,64}+:(?=\S)", is_password),
)

_GITHUB_PREFIXES = ("ghp_", "gho_", "ghu_", "ghs_", "ghr_")
# Groq, xAI, Perplexity, Supabase, Notion, Linear, DigitalOcean, Shopify, Docker, Tailscale, Vault, Sentry.
_SERVICE_PREFIXES = (
    *("gsk_", "xai-", "pplx-", "sbp_", "sb_secret_", "ntn_", "lin_api_", "dop_v1_", "shpat_", "dckr_pat_"),
    *("tskey-", "hvs.", "sntrys_", "sntryu_"),
)

SECRET_RULES = (
    _secret(
        "github",
        "a GitHub token",
        Shape(_GITHUB_PREFIXES, r"gh(?:[pousr]_[a-z0-9]{20}|s_\d++_ey[\w.-]{20,}+)\w*+"),
        Shape(("github_pat_",), r"github_pat_[a-z0-9]{20}\w*+"),
        _spaced(_GITHUB_PREFIXES, r"gh[pousr]_", 36),
        example="gh" + "p_" + _BODY[:36],
        near_miss="Classic GitHub tokens start with ghp_",
    ),
    _secret(
        "aws",
        "an AWS key",
        *(
            Shape((prefix,), _word(prefix) + r"[a-z0-9]{16}(?![a-z0-9])", _is_aws_id)
            for prefix in ("akia", "asia")
        ),
        Shape(
            ("aws", "secretaccess"),
            r"se(?:(?<=aws.se)(?:cret|ssion)|(?<=awsse)cret|cret[\s_-]?access)[\s_-]?(?:access[\s_-]?)?(?:key|token)?"
            r"(?:\s++is)?[\s\"':=]{1,40}+(?P<found>[a-z0-9/+]{40,}+=*+)",
        ),
        example="AK" + "IA" + _BODY[:16].upper(),
        near_miss="AWS_ACCESS_KEY_ID comes from the instance role",
    ),
    _secret(
        "anthropic",
        "an Anthropic key",
        Shape(("sk-ant-",), r"sk-ant-[\w-]{20,}+", _is_not_words),
        example="sk-" + "ant-api03-" + _BODY,
        near_miss="ANTHROPIC_API_KEY=sk-ant-...",
    ),
    _secret(
        "openai",
        "an OpenAI key",
        Shape(("sk-",), rf"(?:sk-(?:proj|svcacct|admin)-|{_word('sk-')})[\w-]{{20,}}+", _is_not_words),
        example="sk-" + "proj-" + _BODY,
        near_miss="Use the sk-learn-compatible-estimator-api branch",
    ),
    _secret(
        "google",
        "a Google key",
        Shape(("aiza",), r"aiza[\w-]{30,}+", _is_not_words),
        Shape(("gocspx-", "ya29.", "1//0"), r"(?:gocspx-|ya29\.(?:[a-z]\.)?|1//0)[\w-]{24,}+", _is_not_words),
        example="AI" + "za" + _BODY[:35],
        near_miss="Aiza keeps the Maps key",
    ),
    _secret(
        "slack",
        "a Slack token",
        Shape(
            ("xox", "xapp-"), r"x(?:oxe\.x)?(?:ox[abcdeoprs]|app)-(?=[a-z-]{0,24}\d|[a-z]{20})[\w%/+-]{10,}+"
        ),
        Shape(
            ("hooks.slack",),
            r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<found>\w{6,}+/\w{6,}+/[\w/]{16,}+)",
        ),
        example="xo" + "xb-1234567890-1234567890123-" + _BODY[:24],
        near_miss="SLACK_BOT_TOKEN=xoxb-your-bot-token",
    ),
    _secret(
        "stripe",
        "a Stripe key",
        Shape(("k_live_", "k_test_"), r"[sr]k_(?:live|test)_[a-z0-9]{16,}+"),
        Shape(("whsec_",), r"whsec_[a-z0-9+/]{24,}+=*+"),
        example="sk_" + "live_" + _BODY[:24],
        near_miss="Staging uses a key that starts with sk_test_",
    ),
    _secret(
        "gitlab",
        "a GitLab token",
        Shape(
            ("-",),
            r"gl(?:pat|dt|rt|rtr|ptt|cbt|oas|ft|imt|agent|soat)-[\w-]{20,}+(?:\.[a-z0-9]{2}\.[a-z0-9]{9,}+)?",
            _is_not_words,
        ),
        example="gl" + "pat-" + _BODY[:20],
        near_miss="GITLAB_TOKEN=glpat-<token>",
    ),
    _secret(
        "huggingface",
        "a Hugging Face token",
        Shape(("hf_",), r"hf_(?:oauth_)?[a-z0-9]{30,}+"),
        _spaced(("hf_",), "hf_", 34),
        example="hf" + "_" + _BODY[:34],
        near_miss="Call hf_hub_download with HF_TOKEN set",
    ),
    _secret(
        "npm",
        "an npm token",
        Shape(("npm_",), r"npm_[a-z0-9]{30,}+"),
        _spaced(("npm_",), "npm_", 36),
        example="np" + "m_" + _BODY[:36],
        near_miss="The version is in npm_package_version",
    ),
    _secret(
        "pypi",
        "a PyPI token",
        Shape(("pypi-",), r"pypi-(?:age[\w-]{20}|[a-z0-9]{40})[\w-]*+"),
        example="py" + "pi-AgEIcHlwaS5vcmc" + _BODY,
        near_miss="Releases go through the pypi-publish action",
    ),
    _secret(
        "telegram",
        "a Telegram bot token",
        Shape((":",), r":(?<=\d{8}:)(?P<found>aa[\w-]{30,}+|[\w-]{35}(?![\w-]))", _is_not_words),
        example="1234567890" + ":AA" + _BODY[:33],
        near_miss="The alerts chat has the id 1234567890",
    ),
    _secret(
        "private-key",
        "a private key",
        Shape(("private",), _PRIVATE_KEY),
        # The end of a key whose start was cut off.
        Shape(
            ("private key-",),
            rf"(?<![a-z0-9+/])(?:[a-z0-9+/]{{40,}}+(?:\s|\\n)*+)++(?P<footer>[a-z0-9+/=\s\\]{{0,80}}+{_KEY_FOOTER})?",
            _ends_a_key,
        ),
        Shape(("age-secret-key-",), r"age-secret-key-1[a-z0-9]{40,}+"),
        Shape(("private-lines:",), r"private-lines:\s*+\d++(?:\s++[a-z0-9+/=]{16,}+)++"),
        example="-----BEGIN " + f"PRIVATE KEY-----\n{_BODY[:64]}\n-----END " + "PRIVATE KEY-----",
        near_miss="The private key is in ~/.ssh/id_ed25519",
    ),
    _secret(
        "jwt",
        "a JSON Web Token",
        Shape(
            ("eyj",),
            r"eyj[\w-]{8,}+(?P<rest>\.[\w-]*+\.[\w-]*+(?:\.[\w-]{8,}+){0,2})?",
            lambda _, match: len(match["rest"] or "") > 12,
        ),
        example="ey" + "JhbGciOiJIUzI1NiJ9." + "ey" + "JzdWIiOiIxIn0." + _BODY[:43],
        near_miss="A JWT starts with eyJ and has three parts",
    ),
    _secret(
        "service-token",
        "a token for an online service",
        *(
            Shape((prefix,), re.escape(prefix) + r"[\w-]{24,}+", _is_not_words)
            for prefix in _SERVICE_PREFIXES
        ),
        Shape(("sg.",), r"sg\.[\w-]{22}\.[\w-]{43,}+"),
        Shape(("/webhooks/",), r"discord(?:app)?\.com/api/webhooks/\d{1,24}/(?P<found>[\w-]{40,}+)"),
        example="SG" + f".{_BODY[:22]}.{_BODY[:43]}",
        near_miss="Groq keys start with gsk_",
    ),
    _secret(
        "url-password",
        "a password in a URL",
        Shape(
            ("://",),
            r"://(?P<user>[^\s:/]{0,128}+):(?P<found>[^\s/\"]{1,256})@(?=[\w\[$<{])",
            _is_url_password,
        ),
        example="postgres://app:" + _BODY[:12] + "@db.example.org/shop",
        near_miss="postgres://app:${DB_PASSWORD}@db.example.org/shop",
    ),
    _secret(
        "assigned",
        "a password or key with its value",
        *_ASSIGNED_SHAPES,
        example="DB_PASSWORD=" + _BODY[:14],
        near_miss="API_KEY=<your key>",
    ),
)
