"""Reads the knowledge graph of the MCP reference server, `memory.jsonl`."""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from boxmaker.bxcore import text
from boxmaker.bxcore.text import open_text
from boxmaker.bxctl.importing import places
from boxmaker.bxctl.importing.items import Findings, ImportRun, LeftOut, changed_at, note_item, opening_of


class GraphEntity(Struct, tag="entity", rename="camel"):
    name: str
    entity_type: str = ""
    observations: list[str] = []

    def facts(self) -> list[str]:
        name, kind = self.name.strip(), self.entity_type.strip()
        subject = f"{name} ({kind})" if kind else name
        return [f"{subject}: {said.strip()}" for said in self.observations if said.strip()] or [subject]


class GraphRelation(Struct, tag="relation", rename="camel"):
    source: str = field(name="from")
    to: str
    relation_type: str

    def facts(self) -> list[str]:
        return [f"{self.source} {self.relation_type.replace('_', ' ')} {self.to}"]


def is_graph(path: Path) -> bool:
    start = opening_of(path) if path.suffix.lower() in (".jsonl", ".json") else ""
    return any(_parsed(line) for line in start.split("\n")) or start.startswith('{"type":"entity"')


def read_graph(path: Path, run: ImportRun) -> Findings:
    # By default the server keeps the file inside its own package, which is no project of the owner's.
    project = None if "node_modules" in path.absolute().parts else places.of_file(path, run).project
    changed = changed_at(path)
    with open_text(path.open("rb")) as lines:
        for number, line in enumerate(lines, 1):
            if record := _parsed(line):
                yield from (note_item(f"{path}:{number}", fact, project, changed) for fact in record.facts())
            elif line.strip():
                fault = "that is not UTF-8" if text.undecoded_line(line) else "that is no entity or relation"
                yield LeftOut(f"{path}:{number}", f"a line {fault}")


def _parsed(line: str) -> GraphEntity | GraphRelation | None:
    try:
        record: GraphEntity | GraphRelation = msgspec.json.decode(line, type=GraphEntity | GraphRelation)
    except (ValueError, RecursionError):
        return None
    return record
