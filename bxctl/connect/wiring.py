"""A host is wired up as its record says. One that needs more has a subclass, `Setup`, in its `setup.py`."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from boxmaker.bxcore.release import RELEASE
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.connect.editor import Displaced, SettingsFile, fault_in, value_at
from boxmaker.bxctl.connect.host import Hooks, Host, Server
from boxmaker.bxctl.connect.plans import Change, ConnectionPlan, RivalMemory, bxctl_path
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.trust.policy import SERVER, is_set

Files = Mapping[Path | None, SettingsFile]
Trouble = tuple[str, str]  # what is wrong, and its remedy
_SIGNATURE = b"// memoryd's plugin"
COMPETES = "{}'s own memory is on. It competes with this one, and keeps what a web page tells it to"
HELD_BACK = "{} is set to hold memoryd back, so its turns are not stored or it lacks the tools"
OWNERS = 'say who you are in {}: owners = ["telegram:YOUR_ID"]'
MESSENGERS = f"If you talk to it through a messenger, {OWNERS}. All other chats are untrusted."
PLAIN = (
    "{} gets the memory tools alone. Its conversations are not stored, nothing is recalled until the model "
    "asks, and we cannot see what it has read. So what it saves waits for you in `bxctl memory review`."
)


class Wiring:
    def __init__(self, host: Host, link: Link) -> None:
        self.host, self.link = host, link

    def installed(self) -> bool:
        return bool(shutil.which(self.host.program)) or (self.host.folder / self.host.proof).exists()

    def connected(self) -> bool:
        if hooks := self.host.hooks:
            table = self.read(hooks.file).get("hooks")
            return any(self.is_ours(hook) for event in hooks.timeouts for _, hook in hooks_of(table, event))
        if server := self.host.server:
            return "bxctl" in _command_line(self.read(server.file).get(server.table, SERVER))
        script = self.host.plugin
        return bool(script and script.is_file() and _SIGNATURE in script.read_bytes())

    def findings(self) -> Iterator[Trouble]:
        """Says what in the host's own settings holds a connection back."""
        if rival := self._rival():
            yield rival.warning, f"to {rival.remedy}, run `{rival.command}`"
        if is_set(self.host.off_variable):
            yield HELD_BACK.format(self.host.title), f"unset {self.host.off_variable}"
        for settings in self.settings_in_force():
            for name, wanted in self.host.switches.items():
                if remedy := _remedy_for(name, settings.get(*name.split(".")), wanted):
                    yield HELD_BACK.format(self.host.title), f"{remedy} in {settings.path}"

    def settings_in_force(self) -> list[SettingsFile]:
        return [self.settings()] if self.host.settings else []

    def plan(self, *, remove: bool = False, replace: bool = False, for_good: bool = False) -> ConnectionPlan:
        """Works out what `connect` would change, and touches nothing. `for_good` is for `uninstall`."""
        host, displaced = self.host, Displaced(self.host.folder)
        paths = host.settings, host.hooks and host.hooks.file, host.server and host.server.file
        files: Files = {path: self.read(path) for path in dict.fromkeys(paths) if path}
        if host.hooks:
            self._set_hooks(files[host.hooks.file], host.hooks, remove)
        if host.server:
            self._set_server(files[host.server.file], host.server, displaced, remove)
        rival = None if remove else self._rival()
        if rival and replace:
            displaced.overrule(files[host.settings], host.memory_switch, False)
        for name, value in host.defaults.items():
            if not remove and files[host.settings].get(*name.split(".")) is None:
                displaced.overrule(files[host.settings], name, value)
        self.edit(files, displaced, remove=remove, replace=replace)
        for file in files.values() if remove else ():
            displaced.put_back(file, for_good=for_good)
        # A host may follow its settings as they change, so what they rely on comes first and goes last.
        edits = [change for file in files.values() for change in file.changes()]
        basis = self.plugin(remove) + displaced.changes()
        changes = edits + basis if remove else basis + edits
        return ConnectionPlan(changes, list(self.advice(changes, remove)) if changes else [], rival)

    def edit(self, files: Files, displaced: Displaced, *, remove: bool, replace: bool) -> None:
        """Makes the changes that the record does not describe."""

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        yield f"Start {self.host.title} again for this to take effect."
        if self.host.server and not (self.host.hooks or remove):
            yield PLAIN.format(self.host.title)
        switch, kept = self.host.memory_switch, Displaced(self.host.folder)
        if remove and switch and not self._rival() and not kept.get(self.settings().path.name, switch):
            yield f"Its own memory is off; to have it back, take {switch} out of {self.host.settings}."

    def read(self, path: Path) -> SettingsFile:
        return SettingsFile(path, self.host.has_comments)

    def settings(self) -> SettingsFile:
        assert self.host.settings
        return self.read(self.host.settings)

    def plugin(self, remove: bool) -> list[Change]:
        """Gives the changes that install our plugin, renew it or take it out."""
        files = self.plugin_files()
        if remove:
            ours = filter(Path.is_file, files) if files and self.connected() else ()
            return [Change(path, None, ["- deleted"]) for path in ours]
        if self.host.plugin and self.host.plugin.exists() and not self.connected():
            raise fault_in(self.host.plugin, "another plugin has this name")
        said = "+ updated" if any(map(Path.exists, files)) else "+ installed"
        changes = (Change(path, content, [said]) for path, content in files.items())
        return list(filter(Change.is_needed, changes))

    def plugin_files(self) -> dict[Path, bytes]:
        if not self.host.plugin:
            return {}
        # In one file, since OpenCode takes every script in its folder for a plugin.
        here = Path(__file__).parent
        own = (here.parent / "hosts" / self.host.name / "plugin.js").read_text()
        shared = (here / "forward.js").read_text()
        command = f"COMMAND = {json.dumps(self.plugin_command())}"
        return {self.host.plugin: f"{shared.replace('COMMAND = []', command)}\n{own}".encode()}

    def plugin_command(self) -> list[str]:
        """A plugin is a copy that outlives an upgrade, so it says which release wrote it."""
        return [bxctl_path(), "hook", self.host.name, *self.link.options(), f"--release={RELEASE}"]

    def is_ours(self, hook: Json) -> bool:
        return bool(re.search(rf"\bbxctl\b.* hook {self.host.name}\b", str(hook.get("command"))))

    def _rival(self) -> RivalMemory | None:
        switch, files = self.host.memory_switch, self.host.memory_files
        if not switch or self.settings().get(switch) is False:
            return None
        stored = sorted({path.parent for path in self.host.folder.glob(files)}) if files else []
        remedy = "import it and turn it off" if files else "turn it off"
        command = shlex.join(["bxctl", "connect", self.host.name, "--replace", *self.link.options()])
        return RivalMemory(COMPETES.format(self.host.title), remedy, command, stored)

    def _set_hooks(self, file: SettingsFile, hooks: Hooks, remove: bool) -> None:
        command = shlex.join([bxctl_path(), "hook", self.host.name, *self.link.options()])
        for event, timeout in hooks.timeouts.items():
            groups, wanted = file.listed("hooks", event), [] if remove else [command]
            ours = [(group, hook) for group, hook in hooks_of({event: groups}, event) if self.is_ours(hook)]
            present = [hook["command"] for _, hook in ours]
            if present == wanted and all(group.get("matcher") in (None, "", "*") for group, _ in ours):
                continue
            for group, hook in ours:
                group["hooks"].remove(hook)
                if not group["hooks"]:
                    groups.remove(group)
            hook = hooks.fields | {"type": "command", "command": command, "timeout": timeout}
            lines = swapped(f"hooks.{event}", present, wanted)
            file.set(("hooks", event), (groups if remove else [*groups, {"hooks": [hook]}]) or None, *lines)

    def _set_server(self, file: SettingsFile, server: Server, displaced: Displaced, remove: bool) -> None:
        """Keys that the owner has added to our entry stay, and so does their word on trust."""
        keys, name = (server.table, SERVER), f"{server.table}.{SERVER}"
        present = file.get(*keys)
        was = _command_line(present)
        if present is not None and "bxctl" not in was:
            if not remove:
                raise fault_in(file.path, f"another MCP server is named {SERVER}")
        elif remove:
            file.set(keys, None, f"- {name}: {was}")
        else:
            if present and self.host.hooks and "--with-hooks" not in was:
                displaced.overrule(file, name, present)  # only notes the owner's own plain entry
            present = present or {}
            arguments = ["mcp", *["--with-hooks"] * bool(self.host.hooks), *self.link.options()]
            arguments += (word for word in present.get("args") or [] if word in ("--trusted", "--untrusted"))
            entry = {"command": bxctl_path(), "args": arguments} | server.fields
            now = _command_line(entry)
            lines = swapped(name, [was], [now]) if was != now else [f"+ {name}: {json.dumps(server.fields)}"]
            file.set(keys, present | entry, *lines)


def hooks_of(table: object, event: str) -> Iterator[tuple[Json, Json]]:
    """Gives each of an event's hooks, after its group."""
    for group in groups if isinstance(groups := value_at(table, event), list) else []:
        for hook in hooks if isinstance(hooks := value_at(group, "hooks"), list) else []:
            if isinstance(hook, dict):
                yield group, hook


def swapped(name: str, old: list[str], new: list[str]) -> list[str]:
    """Tells the owner which values of a setting go, and which come."""
    return [f"- {name}: {value}" for value in old if value] + [f"+ {name}: {value}" for value in new if value]


def _remedy_for(name: str, value: object, wanted: bool) -> str:
    if isinstance(value, list) and value and (SERVER in value) != wanted:
        return f"add {SERVER} to `{name}`" if wanted else f"take {SERVER} out of `{name}`"
    return f"set `{name}` to {json.dumps(wanted)}" if value is (not wanted) else ""


def _command_line(server: object) -> str:
    command = value_at(server, "command") or []
    words = [*(command if isinstance(command, list) else [command]), *(value_at(server, "args") or [])]
    return shlex.join(map(str, words))
