"""Makes stored text fit for a model: inert, and unable to pose as a line of ours. Pure."""

from boxmaker.bxcore.text import shortened, visible
from boxmaker.workers.memory import sanitizer


def quoted(text: str) -> list[str]:
    return ["> " + line for line in visible(sanitizer.defuse(text)).splitlines()]


def inline(text: str, length: int) -> str:
    """Returns the start of `text`, for the rest of a line."""
    return shortened(visible(sanitizer.defuse(text[: 4 * length + 1])), length)
