"""The stored fields are those of the current format. A new one needs a new format, once this is released."""

import json
from pathlib import Path

import msgspec

from boxmaker.bxcore import formats
from boxmaker.bxcore.protocol.records import AnyRecord
from boxmaker.workers.honcho_sync.ledger.records import AnyLine


def stored_fields():
    _, shapes = msgspec.json.schema_components([AnyRecord, AnyLine])
    return {name: " ".join(sorted(shape.get("properties", ()))) for name, shape in sorted(shapes.items())}


def test_no_field_has_come_or_gone_without_a_new_format():
    listed = Path(__file__).with_name(f"fields-{formats.CURRENT}.json")
    assert stored_fields() == json.loads(listed.read_text()), "see `Add a record field` in CONTRIBUTING.md"


def test_every_format_has_a_stored_home():
    stored = [
        (home / "memory/VERSION").read_text() for home in sorted(Path(__file__).parent.glob("format-*"))
    ]
    assert stored == [f"{number}\n" for number in range(1, formats.CURRENT + 1)]
