"""Cutting Markdown into passages."""

import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxmaker.bxctl.importing.memories import hermes_entries
from boxmaker.bxctl.importing.passages import MarkdownDocument

TODAY = date(2026, 6, 1)
MARKDOWN = """\
Fired
weekly.

## Kiln
- Heats slowly
  in winter.
  - The door sticks.
* Cools overnight.

1. Load it:

```sh
# not a heading
- not a bullet
```

<!-- a comment -->

Glaze
-----
[chart]: charts/glaze.md
***
| Name | Cone |
|---|---|
| Celadon | 10 |
| Shino | 9 | stray |

***
-
## Clay
## The wheel was sold in the spring
"""


def texts(content, name=""):
    return [it.text for it in MarkdownDocument(content, TODAY, name).passages]


def test_each_bullet_paragraph_or_row_is_one_passage_and_the_rest_is_named():
    document = MarkdownDocument(MARKDOWN, TODAY)
    assert [(it.line, it.text) for it in document.passages] == [
        (1, "Fired\nweekly."),
        (5, "Kiln: Heats slowly\nin winter.\n- The door sticks."),
        (8, "Kiln: Cools overnight."),
        (10, "Kiln: 1. Load it:\n```sh\n# not a heading\n- not a bullet\n```"),
        (21, "Glaze: [chart]: charts/glaze.md"),
        (25, "Glaze: | Name | Cone |\n| Celadon | 10 |"),
        (26, "Glaze: | Name | Cone |\n| Shino | 9 | stray |"),
        (31, "The wheel was sold in the spring"),
    ]
    assert document.omitted == [(17, "a comment"), (30, "a heading with nothing under it")]


@pytest.mark.parametrize(
    "before", ["", "Allowed:\n- fetch\n\n", "Allowed:\n- fetch\n", "**Allowed**\n- fetch\n"]
)
@pytest.mark.parametrize(
    "lead_in",
    [
        "Forbidden:\n",
        "禁止事项\N{FULLWIDTH COLON}\n",
        "**Forbidden**\n",
        "**Forbidden:**\n\n",
        "_Forbidden_\n",
        "❌ Forbidden\n",
        "Forbidden —\n\n",
        "These are forbidden.\n",
        "\n> Forbidden\n\n",
        "Forbidden:\n\n<!-- keep sorted -->\n",
        "Forbidden:\n\nEach has cost us a day.\n\n",
        "**Forbidden**\n\nIn staging:\n- reset\n\nIn production:\n",
        "\n<details><summary>Forbidden</summary>\n\n",
        "\n" + "Some history. " * 50 + "So these are forbidden:\n",
        "\n- Forbidden:\n",
        "\n- **Forbidden**\n",
        "\n1. Forbidden\n",
        "Forbidden\n===\n",
        "##Forbidden\n",
        "<h2>Forbidden</h2>\n",
        "Forbidden:\n\n---\n",
        "Forbidden:\n### Files\n- delete\n### Git\n",
        "Forbidden:\n\n**Files**\n- delete\n\n**Git**\n",
        "Forbidden:\n\nIn staging:\n- reset\n\nIn production:\n",
        "\n- Forbidden:\n" + "- leave the kiln open\n" * 100,
    ],
)
def test_a_lead_in_stays_with_its_bullets_however_it_is_written(before, lead_in):
    found = texts(f"{before}{lead_in}- push\n- rebase\n")
    for bullet in ("push", "rebase"):
        [text] = [text for text in found if bullet in text]
        assert re.search(f"(?is)(forbidden|禁止).*{bullet}", text)


def test_a_long_outline_is_dealt_out_under_its_head():
    found = texts("- Ana\n" + "".join(f"\t- has pot {number}\n" for number in range(400)))
    assert len(found) == 3
    assert all(text.startswith("Ana\n- has pot") for text in found)
    assert "".join(found).count("has pot") == 400


def test_a_lead_in_ends_with_its_list_and_keeps_paragraphs_together():
    assert texts("**Never:**\n- push\n\nAlways test.") == ["**Never:** push", "Always test."]
    assert texts("Never:\n\npush\n\nrebase\n\nAlways:\n\ntest") == ["Never:\npush\nrebase", "Always:\ntest"]
    assert texts("**Allowed**\n- fetch\nNever:\n- push") == ["**Allowed**: fetch", "Never: push"]
    assert texts("- Fired slowly\nin winter.\n- Cooled.") == ["Fired slowly\nin winter.", "Cooled."]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<never>\n- push\n\nRebase.\n</never>\n- test", ["<never>: push", "<never>: Rebase.", "test"]),
        (
            "<details>\n<summary>Old</summary>\n\nUse v1.\n\n</details>\n\nUse v2.",
            ["Old: Use v1.", "Use v2."],
        ),
        ("> [!danger] Never\n> - push\n\n- test", ["> [!danger] Never\n> - push", "test"]),
        ("* Never:\n - push\n* Test.", ["Never:\n- push", "Test."]),
        ("Never\n\n• push\n\n• rebase", ["Never: • push", "Never: • rebase"]),
        (
            "**Ana**\nSwims.\n\nRuns.\n\n**Ben**\n- Rows.",
            ["**Ana**: Swims.", "**Ana**: Runs.", "**Ben**: Rows."],
        ),
        ("May I push?\n\nNo.\n\n**Why:** it deploys.", ["May I push?\nNo.\n**Why:** it deploys."]),
    ],
)
def test_what_belongs_together_stays_together_and_no_more(content, expected):
    assert texts(content) == expected


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("ana", "# Ana\n## Health\n- Allergic.", "Ana > Health: Allergic."),
        ("ana", "## Health\n- Allergic.", "ana > Health: Allergic."),
        ("ana", "# Health\n- Allergic.", "ana > Health: Allergic."),
        ("index", "---\ntitle: 'Ana'\n---\n- Allergic.", "Ana: Allergic."),
        ("CLAUDE", "# CLAUDE.md\n## Kiln\n- Slow.", "Kiln: Slow."),
        ("2026-02-10", "- Signed.", "Signed."),
        ("01-02-2026", "- Signed.", "01-02-2026: Signed."),
        ("2027-02-10", "- Move out.", "2027-02-10: Move out."),
        ("index", "---\nname: Ana\ntitle: Potter\n---\n- Allergic.", "Ana > Potter: Allergic."),
        ("rules", "---\nglobs: *.ts\n---\n", "for *.ts: globs: *.ts"),
        ("rules", "---\nglobs: *.ts\n---\n- No any.", "for *.ts: No any."),
    ],
)
def test_a_passage_names_its_subject_once(name, content, text):
    assert texts(content, name) == [text]


def test_front_matter_is_kept_with_its_subject():
    content = "---\nname: Ana\ncity: Leeds\nempty:\ntags:\n  - friend\n---\nLikes tea."
    assert texts(content) == ["Ana: city: Leeds\ntags:\n  - friend", "Ana: Likes tea."]
    assert texts("---\ncity: Leeds\n---\n# Ana\nLikes tea.") == ["Ana: city: Leeds", "Ana: Likes tea."]


@pytest.mark.parametrize(
    ("content", "day"),
    [
        ("## 2026-02-10\n- Signed.", "2026-02-10"),
        ("## Tuesday, February 10th, 2026\n### Flat\n- Signed.", "2026-02-10"),
        ("## 10 Feb 2026\n- Signed.", "2026-02-10"),
        ("## 2026年2月10日\n- Signed.", "2026-02-10"),
        ("## The flat (10.02.2026)\n- Signed.", "2026-02-10"),
        ("## 2026-01-01\n- **2026-02-10**: signed.", "2026-02-10"),
        ("---\ndate: 2026-02-10T09:00\n---\n## Plans for 2026-03-01\n- Signed.", "2026-02-10"),
        ("## 10 de febrero de 2026\n- Signed.", "2026-02-10"),
        ("## 02/25/2026\n- Signed.", "2026-02-25"),
        ("2026-01-01\nLooked.\n\n2026-02-10\n\nCame.\n\nSigned.", "2026-02-10"),
        ("| Day | What |\n|---|---|\n| 2026-02-10 | Signed |", "2026-02-10"),
        ("- The lease ends on 2026-02-10.", None),
        ("## 2027-02-10\n- Move out.", None),
        ("## 01/02/2026\n- Signed.", None),
        ("## 2026-02-31\n- Signed.", None),
    ],
)
def test_a_passage_has_the_nearest_date_that_is_its_own(content, day):
    assert MarkdownDocument(content, TODAY).passages[-1].day == (day and date.fromisoformat(day))


def test_an_index_keeps_what_its_links_say_beyond_the_file_s_name():
    found = MarkdownDocument("- [[kiln]]\n- [Ana's allergy](a1.md)", TODAY, is_index=True).passages
    assert [(it.body, it.files) for it in found] == [("", ["kiln.md"]), ("Ana's allergy", ["a1.md"])]


def test_separators_our_own_injection_and_private_text_are_no_passages():
    content = (
        "One.\n§\nTwo.\n\n<memoryd>\nLikes tea.\n</memoryd>\n<private>\n- PIN\n</private>\nUse `<private>`."
    )
    document = MarkdownDocument(content, TODAY)
    assert [(it.line, it.text) for it in document.passages] == [
        (1, "One."),
        (3, "Two."),
        (11, "Use `<private>`."),
    ]
    assert [line for line, _ in document.omitted] == [5, 8]


def test_private_tags_nest():
    content = "- `<private>` hides.\n<private>a\n<private>b</private>\nc</private>\n- Kept.\n\n<private>d"
    document = MarkdownDocument(content, TODAY)
    assert [(it.line, it.text) for it in document.passages] == [(1, "`<private>` hides."), (5, "Kept.")]
    assert document.omitted == [(2, "text in <private> tags"), (7, "text in <private> tags")]


def test_a_bullet_pasted_with_no_break_spaces_is_a_bullet():
    assert texts("-\xa0One\xa0cup\n-\xa0Two") == ["One cup", "Two"]


FORMS = ["{}", "{}:", "{}.", "**{}**", "- {}", "- {}:", "  - {}", "1. {}", "# {}", "## {}", "> {}", "    {}"]
FORMS += [
    "",
    "",
    "---",
    "```",
    "-",
    "| {} |",
    "|---|",
    "<!-- {} -->",
    "key: {}",
    "name: {}",
    "\u3000",
    "@a.md",
    *("<a {}>", "</a>", "<summary>{}</summary>", "</details>", "##{}", "#", "{}?", "• {}", "==="),
]


@given(st.lists(st.sampled_from(FORMS), max_size=9))
def test_every_line_is_kept_or_named(forms):
    lines = [form.format(f"word{number}") for number, form in enumerate(forms, 1)]
    document = MarkdownDocument("\n".join(lines), TODAY)
    kept, named = " ".join(it.text for it in document.passages), dict(document.omitted)
    for number, line in enumerate(lines, 1):
        is_named = number in named or ("<!--" in line and "a comment" in named.values())
        # An underlined heading may have several lines.
        is_named |= bool(named) and any(it in ("---", "===", "-") for it in lines[number:])
        assert "word" not in line or f"word{number}" in kept or is_named


def test_hermes_entries_are_cut_only_at_a_lone_separator():
    assert list(hermes_entries("See § 12\nof the lease\n\n § \n\nTea\n§\n")) == [
        (1, "See § 12\nof the lease"),
        (6, "Tea"),
    ]
