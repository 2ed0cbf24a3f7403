"""Says where everything lies in a home. Standard library only: a host's hook imports this."""

import os
from pathlib import Path


class Home:
    """This is the folder of one agent's memory."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(os.path.abspath(os.path.expanduser(root or _default_root())))
        self.settings = self.root / "memoryd.toml"
        self.hosts = self.root / "hosts.toml"
        self.memory = self.root / "memory"
        self.version = self.memory / "VERSION"
        self.journal = self.memory / "journal.jsonl"
        self.applied = self.memory / ".applied"
        self.recalls = self.memory / "recalls"
        self.ledger = self.memory / "honcho-ledger.jsonl"
        self.restored = self.memory / ".restored"  # until the sync worker has taken note of a restore
        self.restoring = self.root / ".restoring"  # while a restore is under way
        self.sessions = self.root / "sessions"
        self.session_log = self.sessions / "log.jsonl"
        self.off_record = self.root / "off-record"
        self.remote = self.root / "remote.json"  # then the memory is on another machine
        self.jobs = self.root / "jobs"
        self.index = self.root / "index"
        self.model = self.root / "model"
        self.run = self.root / "run"
        self.host_state = self.run / "hosts"  # what the adapters keep between calls
        self.config_path = self.run / "config-path"  # only if the last start was given `--config`

    def with_local(self) -> list["Home"]:
        """Lists the homes whose word on what stays out of memory holds: a remote link heeds the local one."""
        return [self, Home()] if os.path.lexists(self.remote) else [self]

    def last_config(self) -> Path | None:
        """Returns the settings file that this home was last served with, if one was named."""
        try:
            return Path(os.fsdecode(self.config_path.read_bytes()))
        except FileNotFoundError:
            return None

    def socket(self, name: str) -> Path:
        """Returns the path of the socket `agent`, `admin` or `workers`."""
        return self.run / f"{name}.sock"


def agent_socket(home: str | os.PathLike[str] | None = None) -> Path:
    """Returns the agent socket of `home`. With no home named, `$BOXMAKER_SOCKET` comes first."""
    if not home and (path := os.environ.get("BOXMAKER_SOCKET")):
        return Path(path)
    return Home(home).socket("agent")


def _default_root() -> str:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.environ.get("BOXMAKER_HOME") or os.path.join(data, "boxmaker")
