import pytest

from boxmaker.bxctl.hosts import jsonc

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


@pytest.mark.parametrize("written", FILES)
def test_a_value_goes_in_and_comes_out_and_all_other_text_stays(written):
    edited = jsonc.with_value(written, PATH, {"on": True})
    assert jsonc.parse(edited)["plugins"]["entries"]["ours"] == {"on": True}
    assert jsonc.parse(jsonc.with_value(edited, (*PATH, "on"), False))["plugins"]["entries"]["ours"] == {
        "on": False
    }
    assert jsonc.without_value(edited, PATH) == written == jsonc.without_value(written, PATH)


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ('{\n "a": 1,\n "ours": 2\n}', '{\n "a": 1\n}'),
        ("{a: 1, // why\n ours: 2}", "{a: 1 // why\n }"),
        ("{a: 1, // why\n ours: 2, b: 3}", "{a: 1, // why\n  b: 3}"),
    ],
)
def test_a_value_comes_out_from_wherever_it_was_moved_to(written, left):
    assert jsonc.without_value(written, ["ours"]) == left


def test_a_list_keeps_its_comments():
    written = "{allow: [\n  'a', // first\n  'b'\n]}"
    edited = jsonc.with_item(written, ["allow"], "ours")
    assert jsonc.parse(edited) == {"allow": ["ours", "a", "b"]}
    assert jsonc.without_item(edited, ["allow"], "ours") == written


@pytest.mark.parametrize("written", ["", "\n", "// later"])
def test_a_file_that_holds_nothing_is_an_empty_object(written):
    assert jsonc.parse(written) == {}
    assert jsonc.parse(jsonc.with_value(written, ["a"], 1)) == {"a": 1}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{\n a: 1\n b: 2}", "line 3 is not valid"),
        ("[]", "a JSON object"),
        ("{plugins: []}", "`plugins` is not"),
    ],
)
def test_a_fault_is_named(written, cause):
    with pytest.raises(ValueError, match=cause):
        jsonc.parse(written)
        jsonc.with_value(written, PATH, 1)
