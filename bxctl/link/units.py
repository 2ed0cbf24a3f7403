"""Writes, finds and steers the units that run memoryd: systemd's on Linux, and launchd's on macOS."""

import os
import plistlib
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from xml.parsers.expat import ExpatError

from boxmaker.bxcore import system
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.text import decode

SYSTEM_TEMPLATE = Path("/etc/systemd/system/memoryd@.service")
SYSTEM_HOMES = Path("/var/lib/boxmaker")


class SystemdUnit:
    manager, control = "systemd", ("systemctl", "--user")
    advice = "To keep it running while you are logged out, run `loginctl enable-linger`."

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.is_roots = path, path.name, path.parent == SYSTEM_TEMPLATE.parent

    def text(self, command: list[str], after: str = "") -> str:
        """Returns the file that runs `command`: memoryd, or else the server that comes `after` that unit."""
        shipped = "memoryd-serve.service" if after else "memoryd.service"
        template = files("boxmaker.config.systemd").joinpath(shipped).read_text(encoding="utf-8")
        template = template.replace("=memoryd.service", f"={after}")
        # systemd expands variables in the arguments, but not in the program's path.
        words = [command[0], *(argument.replace("$", "$$") for argument in command[1:])]
        return re.sub(r"(?m)^ExecStart=.*", lambda _: f"ExecStart={' '.join(map(_quoted, words))}", template)

    def runs(self) -> list[str]:
        """Reads the command that it runs."""
        paths = (self.path, *sorted(Path(f"{self.path}.d").glob("*.conf")))
        text = "\n".join(decode(path.read_bytes()) for path in paths).replace("\\\n", " ")
        command = re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=(.*)", text)[-1]  # the last one counts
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
        """Has it run from the next login, and says whether its manager agreed."""
        return _ask(self, "daemon-reload") is not None and _ask(self, "enable", self.name) is not None

    def start(self, seconds: float) -> bool:
        """Starts it, and waits until it serves. Returns False if no systemd runs here that knows it."""
        if _ask(self, "show", "--property=LoadState", "--value", self.name, seconds=seconds) != "loaded":
            return False
        _ask(self, "reset-failed", self.name, seconds=seconds)  # it may have a start limit, and have met it
        if _ask(self, "start", self.name, seconds=seconds) is not None:
            return True
        cause = _ask(self, "show", "--property=StatusText", "--value", self.name, seconds=seconds)
        log = f"journalctl --user -u {self.name}"
        raise Failure(Code.NOT_RUNNING, f"{self.name} did not start: {cause or 'it failed'} (see `{log}`)")

    def remove(self) -> None:
        """Stops it, and deletes its file."""
        _ask(self, "disable", "--now", self.name)
        self.path.unlink()
        _ask(self, "daemon-reload")


class LaunchdUnit:
    """This is an agent of launchd. It does what a `SystemdUnit` does, but where it says otherwise."""

    manager, control, is_roots = "launchd", ("launchctl",), False
    advice = "It runs while you are logged in, and its log is in ~/Library/Logs."

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.log = Path.home() / "Library" / "Logs" / f"{self.name}.log"
        self._target = f"gui/{os.getuid()}/{self.name}"
        self._load = ("bootstrap", f"gui/{os.getuid()}", str(path))

    def text(self, command: list[str], after: str = "") -> str:
        """Passes over `after`: launchd knows no order, and the server starts memoryd by itself."""
        agent = {
            "Label": self.name,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},  # so that `bxctl service stop` holds
            "ExitTimeOut": 60,  # seconds: room for each worker to finish the write in hand
            "ProcessType": "Interactive",  # any other is throttled, and a host waits for it
            "Umask": 0o077,
            "StandardOutPath": str(self.log),
            "StandardErrorPath": str(self.log),
        }
        return plistlib.dumps(agent, sort_keys=False).decode()

    def runs(self) -> list[str]:
        return list(map(str, plistlib.loads(self.path.read_bytes())["ProgramArguments"]))

    def command(self, verb: str) -> str:
        return f"launchctl kickstart {'-k ' * (verb == 'restart')}{self._target}"

    def loading(self) -> list[str]:
        return [f"launchctl bootout {self._target} 2>/dev/null", f"launchctl {shlex.join(self._load)}"]

    def enable(self) -> bool:
        return _ask(self, "enable", self._target) is not None

    def start(self, seconds: float) -> bool:
        """Does not wait until it serves. Returns False if the owner is not logged in at the screen."""
        _ask(self, *self._load, seconds=seconds)  # fails if it is loaded already
        return _ask(self, "kickstart", self._target, seconds=seconds) is not None

    def remove(self) -> None:
        _ask(self, "bootout", self._target)
        self.path.unlink()


Unit = SystemdUnit | LaunchdUnit


def unit_named(name: str) -> Unit:
    if system.is_mac():
        return LaunchdUnit(Path.home() / "Library" / "LaunchAgents" / f"boxmaker.{name}.plist")
    return SystemdUnit(system.applications_folder() / "systemd" / "user" / f"{name}.service")


def unit_for(home: Home) -> Unit | None:
    """Returns the unit that runs memoryd on `home`. It only reads files."""
    if unit := next(_user_units(home, "memoryd"), None):
        return unit
    if home.root.parent == SYSTEM_HOMES and SYSTEM_TEMPLATE.exists():
        return SystemdUnit(SYSTEM_TEMPLATE.with_stem(f"memoryd@{home.root.name}"))
    return None


def user_units_of(home: Home) -> list[Unit]:
    """Lists the user's own units that serve `home`, in the order in which to remove them."""
    return [*_user_units(home, "bxctl", "serve"), *_user_units(home, "memoryd")]


def _user_units(home: Home, program: str, *arguments: str) -> Iterator[Unit]:
    usual, root = unit_named("memoryd"), system.comparable(home.root.resolve())
    for path in sorted(usual.path.parent.glob(f"*{usual.path.suffix}")):
        with suppress(OSError, ValueError, LookupError, TypeError, ExpatError):  # another's may be anything
            words = (unit := type(usual)(path)).runs()
            served = Home(dict(pairwise(words)).get("--home", "~/.local/share/boxmaker")).root
            is_ours = program in map(os.path.basename, words[:2]) and set(arguments) <= set(words)
            if is_ours and system.comparable(Path(os.path.realpath(served))) == root:
                yield unit


def _ask(unit: Unit, *words: str, seconds: float | None = None) -> str | None:
    """Returns what the unit's manager prints, or None if it fails or is missing."""
    env = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ}  # a host may pass on little
    command = [*unit.control, *words]
    try:
        done = subprocess.run(command, input=b"", capture_output=True, timeout=seconds, env=env)
    except FileNotFoundError:
        return None
    except subprocess.TimeoutExpired:
        raise Failure(Code.NOT_RUNNING, f"{unit.name} is still starting; try again in a moment") from None
    return None if done.returncode else os.fsdecode(done.stdout).strip()


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w/.@+%-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
