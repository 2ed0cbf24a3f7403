"""With this folder on PYTHONPATH, every process of ours takes macOS's branches."""

import os
from types import SimpleNamespace

from boxmaker.bxcore import system

system.sys = SimpleNamespace(platform="darwin")
system.fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda descriptor, _: os.fsync(descriptor))
