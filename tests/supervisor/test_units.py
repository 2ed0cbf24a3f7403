import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from boxmaker.bxctl.commands.service import user_unit
from tests.service import BIN

UNITS = Path(__file__).parents[2] / "config" / "systemd"

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def install(tmp_path):
    def run(*arguments):
        command = [BIN / "bxctl", "service", "install", *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"HOME": str(tmp_path)}
        )

    return run


@needs_systemd
@pytest.mark.parametrize("name", ["memoryd.service", "memoryd@.service"])
def test_a_shipped_unit_is_valid_and_does_not_restart_on_bad_settings(name):
    analyze("verify", "--recursive-errors=no", UNITS / name)
    assert f"\nRestartPreventExitStatus={os.EX_CONFIG}\n" in (UNITS / name).read_text()


@needs_systemd
def test_the_system_unit_is_hardened():
    analyze("security", "--offline=true", "--threshold=25", UNITS / "memoryd@.service")


@needs_systemd
def test_the_installed_unit_is_valid_whatever_the_home_is_called(install, tmp_path):
    done = install("--home", tmp_path / 'my "50%" $HOME', "--json")
    analyze("verify", "--recursive-errors=no", json.loads(done.stdout)["path"])


def test_paths_are_quoted_as_systemd_reads_them():
    unit = user_unit("/o p/$memoryd", ["--home", '/a "b"\\ 50% $HOME'])
    assert 'ExecStart="/o p/$memoryd" --home "/a \\"b\\"\\\\ 50%% $$HOME"\n' in unit


def test_print_writes_nothing_and_install_keeps_a_unit_that_differs(install, tmp_path):
    shown = install("--print").stdout
    assert f"ExecStart={BIN / 'memoryd'} --home {tmp_path}/.local/share/boxmaker\n" in shown
    assert list(tmp_path.iterdir()) == []
    assert "enable --now memoryd" in install().stdout
    path = tmp_path / ".config/systemd/user/memoryd.service"
    assert "already up to date" in install().stdout
    refused = install("--home", "/srv/other")
    assert (refused.returncode, path.read_text()) == (1, shown)
    assert "--force" in refused.stderr
    assert install("--home", "/srv/other", "--force").returncode == 0
    assert "--home /srv/other\n" in path.read_text()
