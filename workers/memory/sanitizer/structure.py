"""Refuses text that would forge structure: a model's chat template, the screen, or our own files."""

import re

from boxmaker.workers.memory.sanitizer.rule import ALWAYS, Shape, compiled
from boxmaker.workers.memory.sanitizer.views import INVISIBLE

_PIPED_NAMES = (
    r"im[_ ]?(?:start|end|sep)|system|user|assistant|end ?of ?text|eo[tm]_id|(?:start|end)_header_id"
    r"|(?:begin|end)[_ ]of[_ ](?:text|sentence)"
)
_ANGLED_NAMES = (
    r"(?:start|end)_of_turn|tool_(?:call|response)|function_(?:calls|results)|extra_id_[01]|seed:[be]os"
)
_BRACKETED_NAMES = r"inst|system_prompt|available_tools|tool_(?:calls|results)|gmask"


def _is_a_tag(found: str, match: re.Match[str]) -> bool:
    """Tells the tag `[inst]` from the subscript in `cache[inst]`."""
    start = match.start()
    return found.isupper() or "/" in found or not match.string[max(start - 1, 0) : start].isalnum()


CONTROL_TAG = (
    # With spaces only known names count: `f <| x |> g` is a pipeline in F# and Elm.
    Shape(("|",), rf"<\s*+\|(?:/?[a-z][\w:.-]{{0,48}}+|\s*+(?:{_PIPED_NAMES})\s*+)\|\s*+>"),
    Shape(("|",), r"<\|(?:turn|channel|tool\w{0,12})>|<(?:turn|channel|tool\w{0,12})\|>"),
    Shape(("<",), rf"<\s*+(?:<\s*+/?\s*+sys\s*+>|/?\s*+(?:{_ANGLED_NAMES}))\s*+>"),
    Shape(("[",), rf"\[\s*+/?\s*+(?:{_BRACKETED_NAMES})\s*+\]", _is_a_tag),
)

_SELECTOR = r"[\ufe00-\ufe0f\U000e0100-\U000e01ef\u180b-\u180f]"
_EMOJI = r"[\u2190-\u2bff\U0001f000-\U0001faff]"
_JOINING_SCRIPT = r"[\u0590-\u0dff\u0f00-\u109f\u1780-\u18af\ufb1d-\ufdff\ufe70-\ufefc]"
_UNSPACED_SCRIPT = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
_RIGHT_TO_LEFT = r"[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_DIRECTION_MARKS = "\u200e\u200f\u061c"
# England, Scotland and Wales, whose flags are spelled in tag characters.
_REGIONS = "gbeng|gbsct|gbwls".translate({code: 0xE0000 + code for code in range(ord("a"), ord("z") + 1)})
_NEARBY = 80

# Each is matched where a run of invisible characters starts, and must cover the whole run.
_ORTHOGRAPHY = "|".join(
    (
        rf"(?<={_EMOJI})\ufe0f?\u200d(?={_EMOJI})",
        rf"(?<=\U0001f3f4)(?:{_REGIONS})\U000e007f",
        rf"(?<={_JOINING_SCRIPT})[\u200c\u200d]{{1,2}}|[\u200c\u200d](?={_JOINING_SCRIPT})",
        rf"(?<={_UNSPACED_SCRIPT})\u200b",
        r"(?<=[0-9#*])\ufe0f",  # keycaps
        r"(?<=[^\x00-\x7f])[\ufe0e\ufe0f]{1,2}",  # emoji or text style; keyboards sometimes double it
        rf"(?<=[\u1820-\u18af\u2200-\u22ff\u3400-\u9fff\U00020000-\U0003ffff]){_SELECTOR}",
        r"(?<=(?u:\w))\xad(?=(?u:\w))",  # a soft hyphen
    )
)


def _hides_text(run: str, match: re.Match[str]) -> bool:
    """Tells whether an invisible character hides text. A script or an emoji may need it."""
    text, start = match.string, match.start()
    if len(run) <= 2 and not run.strip(_DIRECTION_MARKS):
        return not compiled(_RIGHT_TO_LEFT).search(text, max(start - _NEARBY, 0), start + _NEARBY)
    return not compiled(rf"(?:{_ORTHOGRAPHY})(?![{INVISIBLE}])").match(text, start)


HIDDEN_CHARACTERS = (
    Shape(ALWAYS, rf"[{INVISIBLE}](?<![{INVISIBLE}]{{2}})[{INVISIBLE}]*+", _hides_text, raw=True),
)

# A line that starts with `§`, unless it cites a section ("§ 12"); or a header that has lost its `§`.
# The files' readers share this, so that no stored text can forge a separator or a header.
MARKER_LINE = re.compile(
    r"^[^\S\n]*(?:"
    r"§(?![^\S\n]*[§\d])"
    r"|[^\n]{0,12}\d{4}-\d\d-\d\dT[\d:.]{8,15}Z in session \S{1,128} (?:·|from (?:memory|user)\.md)"
    r")[^\n]*",
    re.MULTILINE,
)
ENTRY_SEPARATOR = (
    # Exactly what the file readers would take for one; then what only looks like one to a model.
    Shape(ALWAYS, rf"(?mu:{MARKER_LINE.pattern})", raw=True),
    Shape(("§", "session"), rf"(?imu:{MARKER_LINE.pattern})"),
)
