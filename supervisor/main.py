"""Implements the `memoryd` command."""

import argparse
import gc
import os
import signal
import sys
from pathlib import Path

import trio

from boxmaker.bxcore import system
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, log_bug
from boxmaker.supervisor.service import Service
from boxmaker.supervisor.systemd import Systemd

PRIVATE_UMASK = 0o077


def main() -> None:
    gc.freeze()  # what the imports made is no garbage, and need not be searched again
    options = _parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a clean stop before the service listens too
    os.umask(PRIVATE_UMASK)
    systemd = Systemd()
    system.allow_many_files()
    try:
        trio.run(Service(Home(options.home), options.config, systemd).run)
    except (Failure, OSError) as error:
        cause = f"cannot start: {explain(error)}" if isinstance(error, OSError) else error.text
        log(cause)
        systemd.notify(STATUS=cause)
        # Its own status, so that systemd does not restart what only the owner can mend.
        sys.exit(os.EX_CONFIG if isinstance(error, Failure) and error.code == Code.MISCONFIGURED else 1)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        log_bug(error)
        sys.exit(1)
    log("stopped")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="memoryd",
        description="Serve one agent's memory. With no settings, it makes a home and serves that.",
        epilog="Look at it and steer it with `bxctl`. SIGTERM or Ctrl-C stops it cleanly.",
    )
    default = "$BOXMAKER_HOME, else $XDG_DATA_HOME/boxmaker"
    parser.add_argument("--home", metavar="DIR", help=f"the agent's home (default: {default})")
    parser.add_argument(
        "--config", metavar="FILE", type=Path, help="settings (default: memoryd.toml in the home)"
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    options = parser.parse_args()
    if options.version:
        from importlib.metadata import version

        print(f"memoryd {version('boxmaker-memory')}")
        parser.exit()
    return options
