import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.connect import jsonc
from boxmaker.bxctl.connect.editor import SettingsFile

PATH = ("plugins", "entries", "ours")
FILES = [
    "{}",
    '{\n  "a": 1\n}\n',
    '{"url": "http://x/*y*/", "b": [1, {"plugins": 2}]}',
    "// top\n{ // why\n\tplugins: { /* none yet */ },\n\t'it\\'s': +.5, // last\n}\n",
    "{plugins: {entries: {theirs: {on: true} // kept\n}}}",
    "{\n  // nothing\n}",
    '{"plugins": 1, "plugins": {"slots": {}}}',
]


@pytest.fixture
def edit(tmp_path):
    """Sets one value in a text, and gives the text. A file that is deleted reads as an empty object."""

    def edit(written, keys, value):
        (path := tmp_path / "settings.json").write_text(written)
        settings = SettingsFile(path, has_comments=True)
        settings.set(keys, value)
        return next(((change.content or b"{}").decode() for change in settings.changes()), written)

    return edit


@pytest.mark.parametrize("written", FILES)
def test_a_value_goes_in_and_comes_out_and_all_other_text_stays(edit, written):
    edited = edit(written, PATH, {"on": True})
    assert jsonc.parse(edited)["plugins"]["entries"]["ours"] == {"on": True}
    assert jsonc.parse(edit(edited, (*PATH, "on"), False))["plugins"]["entries"]["ours"] == {"on": False}
    assert edit(written, PATH, None) == written
    assert edit(edited, PATH, None) == written


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ('{\n "a": 1,\n "ours": 2\n}', '{\n "a": 1\n}'),
        ("{a: 1, // why\n ours: 2}", "{a: 1 // why\n }"),
        ("{a: 1, // why\n ours: 2, b: 3}", "{a: 1, // why\n  b: 3}"),
    ],
)
def test_a_value_comes_out_from_wherever_it_was_moved_to(edit, written, left):
    assert edit(written, ("ours",), None) == left


def test_a_list_keeps_its_comments_and_its_order(edit):
    written = "{allow: [\n  'a', // first\n  'b' // last\n]}"
    edited = edit(written, ("allow",), ["a", "b", "ours"])
    assert jsonc.parse(edited) == {"allow": ["a", "b", "ours"]}
    assert edit(edited, ("allow",), ["a", "b"]) == written
    assert jsonc.parse(edit(written, ("allow",), ["b", "a"])) == {"allow": ["b", "a"]}


@pytest.mark.parametrize("written", ["", "\n", "// later"])
def test_a_file_that_holds_nothing_is_an_empty_object(edit, written):
    assert jsonc.parse(written) == {}
    assert jsonc.parse(edit(written, ("a",), 1)) == {"a": 1}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{\n a: 1\n b: 2}", "line 3 is not valid"),
        ("[]", "a JSON object"),
        ("{plugins: []}", "`plugins` is not"),
    ],
)
def test_a_fault_is_named(edit, written, cause):
    with pytest.raises(Misconfigured, match=cause):
        edit(written, PATH, 1)
