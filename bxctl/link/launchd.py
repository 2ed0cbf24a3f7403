"""Writes, reads and steers an agent of launchd, which is to macOS what a user unit is to Linux."""

import os
import plistlib
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.parsers.expat import ExpatError

STOP_SECONDS = 60  # room for each worker to finish the write in hand


@dataclass(frozen=True)
class LaunchdUnit:
    path: Path

    manager = "launchd"
    program = "launchctl"
    is_roots = False
    advice = "It runs while you are logged in, and its log is in ~/Library/Logs."

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(Path.home() / "Library" / "LaunchAgents" / f"boxmaker.{name}.plist")

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def log(self) -> Path:
        return Path.home() / "Library" / "Logs" / f"{self.name}.log"

    def text(self, command: list[str], after: str = "") -> str:
        """Returns the file that runs `command`. launchd knows no order, but the server starts memoryd."""
        agent = {
            "Label": self.name,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},  # so that `bxctl service stop` holds
            "ExitTimeOut": STOP_SECONDS,
            "ProcessType": "Interactive",  # any other is throttled, and a host waits for it
            "Umask": 0o077,
            "StandardOutPath": str(self.log),
            "StandardErrorPath": str(self.log),
        }
        return plistlib.dumps(agent, sort_keys=False).decode()

    def runs(self) -> list[str]:
        """Reads the command that it runs. Raises OSError or ValueError."""
        with suppress(ExpatError, KeyError, TypeError):
            return list(map(str, plistlib.loads(self.path.read_bytes())["ProgramArguments"]))
        return []

    def command(self, verb: str) -> str:
        """Returns what the owner types to `start` or `restart` it."""
        return f"launchctl kickstart {'-k ' * (verb == 'restart')}{self._target}"

    def loading(self) -> list[str]:
        """Returns what the owner types to run the file as it is now, and at every login."""
        load = shlex.join([self.program, "bootstrap", _domain(), str(self.path)])
        return [f"launchctl bootout {self._target} 2>/dev/null", load]

    def enable(self) -> bool:
        """Has it run from the next login, and says whether launchd agreed."""
        return self._agrees("enable", self._target)

    def start(self, seconds: float) -> bool:
        """Starts it, without waiting until it serves. Returns False if nobody is logged in at the screen."""
        self._agrees("bootstrap", _domain(), str(self.path), seconds=seconds)  # fails if it is loaded already
        return self._agrees("kickstart", self._target, seconds=seconds)

    def remove(self) -> None:
        """Stops it, and deletes its file."""
        self._agrees("bootout", self._target)
        self.path.unlink()

    @property
    def _target(self) -> str:
        return f"{_domain()}/{self.name}"

    def _agrees(self, *words: str, seconds: float | None = None) -> bool:
        with suppress(FileNotFoundError):
            return not subprocess.run([self.program, *words], capture_output=True, timeout=seconds).returncode
        return False


def _domain() -> str:
    return f"gui/{os.getuid()}"
