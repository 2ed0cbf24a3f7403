"""Renders stored Markdown so that nothing in it acts, loads or hides."""

from collections.abc import Callable, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

LONGEST = 50_000  # characters; a longer text would hold the page up
STORED = ("text", "code_inline", "code_block", "fence", "em_open", "em_close", "strong_open", "strong_close")
CODE = Markup('<div class="code" data-language="{}"><pre><code>{}</code></pre></div>')


def render(text: str, escape: Callable[[str], Markup]) -> Markup:
    """Gives HTML, or plain text if the Markdown would drop a word, as from a table's surplus cell."""
    tokens = _parser.parse(text) if len(text) <= LONGEST else []
    if _letters("".join(token.info + token.content for token in tokens)) != _letters(text):
        return Markup("<p>%s</p>") % escape(text)
    for token in tokens:
        token.attrs = {"value": token.info} if token.type == "list_item_open" and token.info else {}
        token.tag = "h3" if token.type.startswith("heading") else token.tag
    return Markup(_parser.renderer.render(tokens, _parser.options, {"escape": escape}).strip())


def _letters(text: str) -> list[str]:
    return list(filter(str.isalnum, text))


def _stored(_renderer: object, tokens: Sequence[Token], at: int, _options: object, env: Any) -> str:
    token = tokens[at]
    if token.nesting:  # only `**` is surely emphasis: `__init__` and `2*3*4` must stay whole
        return ("<b>" if token.nesting > 0 else "</b>") if token.markup == "**" else token.markup
    content: Markup = env["escape"](token.content.removesuffix("\n"))
    if token.block:
        return str(CODE.format(token.info.strip(), content))
    return f"<code>{content}</code>" if token.markup else str(content)


_parser = MarkdownIt("commonmark", {"html": False}).enable("table")
_parser.disable(["link", "image", "autolink", "reference", "entity", "escape"])
for _name in STORED:
    _parser.add_render_rule(_name, _stored)
