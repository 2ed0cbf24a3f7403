"""Lets the owner trust, from now on and in one project, a source that a session has read."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

import tomlkit

from boxmaker.bxcore import durable, text
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.trust.harmless import is_harmless, is_trusted
from boxmaker.bxctl.trust.policy import Policy
from boxmaker.bxctl.trust.scripts import ADDRESS


class Source(NamedTuple):
    key: Literal["inside_tools", "inside_commands", "trusted_domains"]  # its list in hosts.toml
    name: str


def sources_of(causes: Iterable[str]) -> list[Source]:
    """Lists the sources that causes name. A search has none, since anyone's page may answer it."""
    found = []
    for tool, _, details in (cause.partition(": ") for cause in causes):
        if re.fullmatch(r"mcp_[\w.-]+", tool):
            found.append(Source("inside_tools", tool))
        elif "search" not in tool.lower():
            commands = re.findall(r"\b(?:gh|glab) [a-z]+ [a-z]+(?= |$)", details)
            found += [
                Source("inside_commands", each) for each in commands if not is_harmless(each.split(), [])
            ]
            # A long cause is cut short, and half a host's name is another host.
            places = re.findall(ADDRESS, re.sub(r"[^\s/]*…$", "", details))
            hosts = (place.rpartition("@")[2].partition(":")[0].lower() for place in places)
            named = (host for host in hosts if re.fullmatch(r"[a-z\d-]+(\.[a-z\d-]+)+", host))
            found += [Source("trusted_domains", host) for host in named if not is_trusted(host, [])]
    return list(dict.fromkeys(found))


def trust_always(home: Home, project: str, source: Source) -> str:
    """Adds a source to a project's table in hosts.toml, whose comments stay, and says so."""
    Policy(home)  # refuses a file that has a fault
    document = tomlkit.parse(text.read_text(home.hosts) if home.hosts.exists() else "")
    table = document.setdefault("projects", tomlkit.table(is_super_table=True)).setdefault(project, {})
    if source.name not in (names := table.setdefault(source.key, [])):
        names.append(source.name)
    durable.replace(home.hosts.resolve(), tomlkit.dumps(document).encode())
    return f"from now on {source.name} is trusted in {project}; to take that back, edit {home.hosts}"
