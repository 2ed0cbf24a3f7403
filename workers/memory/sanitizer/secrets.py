"""Defines the `secret-*` rules. `mask` replaces what a shape finds, so each covers the whole secret."""

import re

from boxmaker.workers.memory.sanitizer.assigned import ASSIGNED_SHAPES
from boxmaker.workers.memory.sanitizer.rule import Rule, Shape, compiled
from boxmaker.workers.memory.sanitizer.values import is_any_password, is_key, is_password, is_random


def _secret(name: str, what: str, *shapes: Shape) -> Rule:
    return Rule(f"secret-{name}", shapes, f"what looks like {what}")


def _word(prefix: str) -> str:
    """Matches `prefix` at the start of a word, or after an escape such as `\\n`, `%20` or a colour.

    The look-behinds come after the literal, which lets `re` skip ahead to it.
    """
    return rf"{prefix}(?:(?<![a-z0-9]{prefix})|(?<=\\[nrt]{prefix})|(?<=%..{prefix})|(?<=[\[;\d]\dm{prefix}))"


def _is_not_words(found: str, _: re.Match[str]) -> bool:
    """Tells a key from a name such as `sk-learn-compatible-estimator-api`, after a short prefix."""
    return is_random(found) or bool(compiled(r"[A-Za-z0-9]{20}|[a-z][A-Z]{2}|\d{9}").search(found))


def _is_token(found: str, _: re.Match[str]) -> bool:
    return is_random(found) and bool(compiled(r"[A-Za-z0-9]{9}").search(found))


def _is_one_token(found: str, _: re.Match[str]) -> bool:
    return all(len(piece) <= 6 or is_random(piece) for piece in found.split()[1:]) and is_random(found)


def _spaced(prefix: str, length: int) -> Shape:
    """Matches a token of a known length that was wrapped or written in groups."""
    return Shape((prefix,), rf"{prefix}(?:\s{{0,8}}+[a-z0-9]){{{length}}}+(?![a-z0-9])", _is_one_token)


def _is_aws_id(found: str, _: re.Match[str]) -> bool:
    return found.isupper() or found[:4].lower() == "akia" or is_random(found)


def _is_url_password(found: str, match: re.Match[str]) -> bool:
    is_default = found.lower() == match["user"] and found.isalpha()
    is_port = compiled(r"(?:\d{2,5}|\$?\w*(?i:port))[/?#,']").match(found)
    if is_default or (is_port and not (compiled(r"[A-Za-z\d+/=]+").fullmatch(found) and is_random(found))):
        return False
    return is_any_password(found) or (len(found) < 6 and is_password(found * 2))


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

_AWS_PREFIXES = ("akia", "asia")
_GITHUB_PREFIXES = ("ghp_", "gho_", "ghu_", "ghs_", "ghr_")
# The starts that services give their tokens. What follows must look random, so a short one does no harm.
_SERVICE_PREFIXES = (
    "gsk_ xai- pplx- r8_ sbp_ sb_secret_ ntn_ lin_api_ dop_v1_ doo_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_ "
    "dckr_pat_ tskey- hvs. hvb. sntrys_ sntryu_ ops_eyj atatt akcp cmvmd absk bedrock-api-key- ltai dapi "
    "dp.pt. dp.st. dt0c01. fo1_ fm2_ glc_ glsa_ eyjrijoi hrku- api_org_ sha256~ pscale_ pmak- pnu_ pul- "
    "rubygems_ clojars_ xkeysib- sgp_ sq0atp- sq0csp- nrak- gr1348941 sk.eyj "
    "p8e- ezak eztk duffel_ flwseck fio-u- rdme_ shippo_ tk-us- eaaa eaac eaam zxlkagjh fm1a_ fm1r_ s-s4t2"
)

SECRET_RULES = (
    _secret(
        "github",
        "a GitHub token",
        Shape(_GITHUB_PREFIXES, r"gh(?:[pousr]_[a-z0-9]{20}|s_\d++_ey[\w.-]{20,}+)\w*+"),
        Shape(("github_pat_",), r"github_pat_[a-z0-9]{20}\w*+"),
        *(_spaced(prefix, 36) for prefix in _GITHUB_PREFIXES),
    ),
    _secret(
        "aws",
        "an AWS key",
        *(Shape((start,), _word(start) + r"[a-z0-9]{16}(?![a-z0-9])", _is_aws_id) for start in _AWS_PREFIXES),
        Shape(
            ("aws", "secretaccess"),
            r"se(?:(?<=aws.se)(?:cret|ssion)|(?<=awsse)cret|cret[\s_-]?access)[\s_-]?(?:access[\s_-]?)?"
            r"(?:key|token)?"
            r"(?:\s++is)?[\s\"':=]{1,40}+(?P<found>[a-z0-9/+]{40,}+=*+)",
        ),
        # The secret key has no prefix, but it is often pasted beside its id.
        Shape(
            _AWS_PREFIXES,
            r"a[ks]ia[a-z0-9]{16}\b[\s\S]{1,60}?(?<![a-z0-9/+])(?P<found>[a-z0-9/+]{40})(?![a-z0-9/+])",
            lambda found, _: is_random(found),
        ),
    ),
    _secret("anthropic", "an Anthropic key", Shape(("sk-ant-",), r"sk-ant-[\w-]{20,}+", _is_not_words)),
    _secret(
        "openai",
        "an OpenAI key",
        Shape(("sk-",), rf"(?:sk-(?:proj|svcacct|admin)-|{_word('sk-')})[\w-]{{20,}}+", _is_not_words),
    ),
    _secret(
        "google",
        "a Google key",
        Shape(("aiza",), r"aiza[\w-]{30,}+", _is_not_words),
        Shape(("gocspx-", "ya29.", "1//0"), r"(?:gocspx-|ya29\.(?:[a-z]\.)?|1//0)[\w-]{24,}+", _is_not_words),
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
    ),
    _secret(
        "stripe",
        "a Stripe key",
        Shape(("k_live_", "k_test_", "k_prod_"), r"[sr]k_(?:live|test|prod)_[a-z0-9]{16,}+"),
        Shape(("whsec_",), r"whsec_[a-z0-9+/]{24,}+=*+"),
    ),
    _secret(
        "gitlab",
        "a GitLab token",
        Shape(
            ("-",),
            r"gl(?:pat|dt|rt|rtr|ptt|cbt|oas|ft|ffct|imt|agent|soat)-[\w-]{20,}+(?:\.[a-z0-9]{2}\.[a-z0-9]{9,}+)?",
            _is_not_words,
        ),
    ),
    _secret(
        "huggingface",
        "a Hugging Face token",
        Shape(("hf_",), r"hf_(?:oauth_)?[a-z0-9]{30,}+"),
        _spaced("hf_", 34),
    ),
    _secret("npm", "an npm token", Shape(("npm_",), r"npm_[a-z0-9]{30,}+"), _spaced("npm_", 36)),
    _secret("pypi", "a PyPI token", Shape(("pypi-",), r"pypi-(?:age[\w-]{20}|[a-z0-9]{40})[\w-]*+")),
    _secret(
        "telegram",
        "a Telegram bot token",
        Shape((":",), r":(?<=\d{8}:)(?P<found>aa[\w-]{30,}+|[\w-]{35}(?![\w-]))", _is_not_words),
    ),
    _secret(
        "private-key",
        "a private key",
        Shape(("private",), _PRIVATE_KEY),
        # The end of a key whose start was cut off.
        Shape(
            ("private key-",),
            rf"(?<![a-z0-9+/])(?:[a-z0-9+/]{{40,}}+(?:\s|\\n)*+)++"
            rf"(?P<footer>[a-z0-9+/=\s\\]{{0,80}}+{_KEY_FOOTER})?",
            lambda _, match: match["footer"] is not None,
        ),
        Shape(("age-secret-key-",), r"age-secret-key-1[a-z0-9]{40,}+"),
        Shape(("private-lines:",), r"private-lines:\s*+\d++(?:\s++[a-z0-9+/=]{16,}+)++"),
    ),
    _secret(
        "jwt",
        "a JSON Web Token",
        Shape(
            ("eyj",),
            r"eyj[\w-]{8,}+(?P<rest>\.[\w-]*+\.[\w-]*+(?:\.[\w-]{8,}+){0,2})?",
            lambda _, match: len(match["rest"] or "") > 12,
        ),
    ),
    _secret(
        "service-token",
        "a token for an online service",
        *(
            Shape((prefix,), _word(re.escape(prefix)) + r"[\w+-]{6}(?:[\w+/=-]|\.(?=\w)){14,}+", _is_token)
            for prefix in _SERVICE_PREFIXES.split()
        ),
        # 1Password
        Shape(("a3-",), _word("a3-") + r"[a-z0-9]{6}(?:-[a-z0-9]{5,11}){4,5}(?![\w-])", _is_not_words),
        Shape(("pat",), _word("pat") + r"[a-z0-9]{14}\.[a-f0-9]{64}"),  # Airtable
        Shape((".atlasv1.",), r"\.atlasv1\.(?P<found>[\w=-]{40,}+)"),  # Terraform
        Shape(("q~",), r"(?<![\w~.-])[\w~.-]{3}\dq~[\w~.-]{31,34}+", _is_token),  # Microsoft Entra
        Shape(("/webhookb2/",), r"office\.com/webhookb2/(?P<found>[\w@/-]{80,}+)"),  # Teams
        Shape(("bxm_",), r"bxm_[0-9a-f]{64,}+"),  # our own
        Shape(("sg.",), r"sg\.[\w-]{22}\.[\w-]{43,}+"),
        Shape(("/webhooks/",), r"discord(?:app)?\.com/api/webhooks/\d{1,24}/(?P<found>[\w-]{40,}+)"),
    ),
    _secret(
        "url-password",
        "a password in a URL",
        Shape(
            ("://",),
            # To the last `@`, since a password may hold one; but `/@scope` belongs to the path.
            r"://(?P<user>[^\s:/\[]{0,128}+):(?P<found>(?:(?!://|\"[,:}])\S){1,256}(?<!/)|[^\s\"]{1,256})"
            r"@(?=[\w\[$<{])",
            _is_url_password,
        ),
        # A token in place of the user.
        Shape(("://",), r"://(?P<found>[\w%+=.~-]{16,256}+)(?::[a-z-]{0,16})?@", is_key),
        Shape(("@tcp(",), r":(?P<found>[^\s:]{1,128})@tcp\(", is_any_password),  # Go's form for MySQL
    ),
    _secret("assigned", "a password or key with its value", *ASSIGNED_SHAPES),
)
