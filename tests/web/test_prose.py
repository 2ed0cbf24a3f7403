"""Stored Markdown is rendered, and none of it acts, loads or hides."""

import pytest

from boxmaker.bxctl.web.rendering import markdown
from tests.web.rig import ParsedPage


@pytest.mark.parametrize(
    "text",
    [
        "[a](//x.example) ![b](//x.example/b.png) <https://x.example> <b onclick=x>c</b> <!-- d -->",
        "[unseen]: //x.example",
        "&#8238; &lt; C:\\_temp __init__.py 2*3*4",
        "|a|\n|-|\n|1|a surplus cell|",
        "> " * 200 + "too deep",
    ],
)
def test_what_markdown_would_follow_or_drop_stays_as_it_was_typed(text):
    page = ParsedPage(markdown(text))
    assert (page.text, page.elements) == (text, [("p", {})])


def test_hidden_characters_and_the_sought_words_show_in_code_too():
    html = markdown('7. **one** `a<b`\n\n```py" x\r\nkiln\u202e\r\nhot\rcold\r\n```', frozenset(["kiln"]))
    assert '<li value="7"><b>one</b> <code>a&lt;b</code></li>' in html
    assert "<code><mark>kiln</mark>\\u202e\nhot\\rcold</code>" in html
    assert ParsedPage(html).values("data-language") == ['py" x']
