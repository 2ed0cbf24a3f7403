"""Writes, reads and steers a unit of systemd."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Self

from boxmaker.bxcore import system
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.text import decode

SYSTEM_TEMPLATE = Path("/etc/systemd/system/memoryd@.service")
SYSTEM_HOMES = Path("/var/lib/boxmaker")


@dataclass(frozen=True)
class SystemdUnit:
    path: Path

    manager = "systemd"
    program = "systemctl"
    log = None  # it goes to the journal
    advice = "To keep it running while you are logged out, run `loginctl enable-linger`."

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(system.applications_folder() / "systemd" / "user" / f"{name}.service")

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_roots(self) -> bool:
        return self.path.parent == SYSTEM_TEMPLATE.parent

    def text(self, command: list[str], after: str = "") -> str:
        """Returns the file that runs `command`: memoryd, or else the server that comes `after` that unit."""
        shipped = "memoryd-serve.service" if after else "memoryd.service"
        template = files("boxmaker.config.systemd").joinpath(shipped).read_text(encoding="utf-8")
        template = template.replace("=memoryd.service", f"={after}")
        # systemd expands variables in the arguments, but not in the program's path.
        words = [command[0], *(argument.replace("$", "$$") for argument in command[1:])]
        return re.sub(r"(?m)^ExecStart=.*", lambda _: f"ExecStart={' '.join(map(_quoted, words))}", template)

    def runs(self) -> list[str]:
        """Reads the command that it runs. Raises OSError or ValueError."""
        *_, command = "", *self._commands()  # the last one counts
        user = os.path.expanduser("~")
        command = re.sub(r"%%|\$\$|%h", lambda found: user if found[0] == "%h" else found[0][0], command)
        return shlex.split(command.replace("--home=", "--home "))

    def command(self, verb: str) -> str:
        """Returns what the owner types to `start` or `restart` it."""
        return f"{'sudo systemctl' if self.is_roots else 'systemctl --user'} {verb} {self.name}"

    def loading(self) -> list[str]:
        """Returns what the owner types to run the file as it is now, and at every login."""
        return [f"systemctl --user daemon-reload && {self.command('enable')}", self.command("restart")]

    def enable(self) -> bool:
        """Has it run from the next login, and says whether systemd agreed."""
        return self._agrees("daemon-reload") and self._agrees("enable", self.name)

    def start(self, seconds: float) -> bool:
        """Starts it, and waits until it serves. Returns False if no systemd runs here that knows it."""
        if self._show("LoadState", seconds) != "loaded":
            return False
        self._agrees("reset-failed", self.name, seconds=seconds)  # it may have a start limit, and have met it
        if self._agrees("start", self.name, seconds=seconds):
            return True
        cause, log = self._show("StatusText", seconds) or "it failed", f"journalctl --user -u {self.name}"
        raise Failure(Code.NOT_RUNNING, f"{self.name} did not start: {cause} (see `{log}`)")

    def remove(self) -> None:
        """Stops it, and deletes its file."""
        self._agrees("disable", "--now", self.name)
        self.path.unlink()
        self._agrees("daemon-reload")

    def _commands(self) -> Iterator[str]:
        for path in (self.path, *sorted(Path(f"{self.path}.d").glob("*.conf"))):
            text = decode(path.read_bytes()).replace("\\\n", " ")
            yield from re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=(.*)", text)

    def _show(self, name: str, seconds: float) -> str:
        shown = self._ask("show", f"--property={name}", "--value", self.name, seconds=seconds)
        return os.fsdecode(shown or b"").strip()

    def _agrees(self, *words: str, seconds: float | None = None) -> bool:
        return self._ask(*words, seconds=seconds) is not None

    def _ask(self, *words: str, seconds: float | None) -> bytes | None:
        """Returns what `systemctl` prints, or None if it fails."""
        if not shutil.which(self.program):
            return None
        done = subprocess.run(
            [self.program, "--user", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            env={"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ},  # a host may pass on little
        )
        return None if done.returncode else done.stdout


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w/.@+%-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
