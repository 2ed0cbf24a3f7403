"""Reads the knowledge graph of the MCP reference server, `memory.jsonl`."""

from contextlib import suppress
from pathlib import Path

import msgspec

from boxmaker.bxcore import text
from boxmaker.bxctl.importing import places
from boxmaker.bxctl.importing.items import Findings, ImportRun, LeftOut, changed_at, note_item, opening_of


def is_graph(path: Path) -> bool:
    start = opening_of(path) if path.suffix.lower() in (".jsonl", ".json") else ""
    return any(map(_facts, start.split("\n"))) or start.startswith('{"type":"entity"')


def read_graph(path: Path, run: ImportRun) -> Findings:
    # By default the server keeps the file inside its own package, which is no project of the owner's.
    project = None if "node_modules" in path.absolute().parts else places.project_of_file(path, run)
    changed = changed_at(path)
    with text.open_text(path.open("rb")) as lines:
        for number, line in enumerate(lines, 1):
            if facts := _facts(line):
                yield from (note_item(f"{path}:{number}", fact, project, changed) for fact in facts)
            elif line.strip():
                fault = "that is not UTF-8" if text.undecoded_line(line) else "that is no entity or relation"
                yield LeftOut(f"{path}:{number}", f"a line {fault}")


def _facts(line: str) -> list[str]:
    """Words an entity's observations, or a relation. Any other line gives nothing."""
    with suppress(ValueError, RecursionError, TypeError):
        match {"entityType": "", "observations": []} | msgspec.json.decode(line):
            case {"type": "entity", "name": str(name), "entityType": str(kind), "observations": list(said)}:
                subject = f"{name.strip()} ({kind.strip()})" if kind.strip() else name.strip()
                return [f"{subject}: {words}" for words in map(str.strip, said) if words] or [subject]
            case {"type": "relation", "from": str(source), "to": str(to), "relationType": str(relation)}:
                return [f"{source} {relation.replace('_', ' ')} {to}"]
    return []
