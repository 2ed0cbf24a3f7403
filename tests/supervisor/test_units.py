import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.link import launch
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service
from boxmaker.bxctl.link.units import unit_for, unit_named, user_units_of
from tests.service import BIN, Memoryd

UNITS = Path(__file__).parents[2] / "config" / "systemd"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def user_units():
    return Path.home() / ".config/systemd/user"


def user_unit(program, arguments):
    return unit_named("any").text([program, *arguments])


def unit_names(*homes):
    return [unit and unit.name for unit in map(unit_for, map(Home, homes))]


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
    assert "\nStartLimitIntervalSec=0\n" in (UNITS / name).read_text()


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
    assert "systemctl --user enable memoryd.service" in install().stdout
    path = tmp_path / ".config/systemd/user/memoryd.service"
    assert "already up to date" in install().stdout
    refused = install("--home", "/srv/other")
    assert (refused.returncode, path.read_text()) == (1, shown)
    assert "--force" in refused.stderr
    assert install("--home", "/srv/other", "--force").returncode == 0
    assert "--home /srv/other\n" in path.read_text()


@needs_systemd
def test_serve_gets_a_unit_that_follows_the_service(install, tmp_path):
    assert "--private-network" in install("--serve", "--listen", "0.0.0.0").stderr
    assert list(tmp_path.iterdir()) == []
    done = install("--serve", "--name", "kiln", "--listen", "0.0.0.0", "--private-network", "--json")
    written = json.loads(done.stdout)["serve"]
    analyze("verify", "--recursive-errors=no", written["path"])
    assert "\nWants=kiln.service\nAfter=kiln.service\n" in written["unit"]
    assert " --listen 0.0.0.0 --port 7433 --private-network\n" in written["unit"]


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A HOME with a folder for units, and a PATH on which the only `systemctl` is the test's."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    user_units().mkdir(parents=True)
    return tmp_path


def stand_in_systemctl(user, script):
    (user / "systemctl").write_text(f'#!/bin/sh\necho "$*" >> {user}/asked\n{script}\n')
    (user / "systemctl").chmod(0o755)


def test_the_unit_of_a_home_is_found_by_what_it_runs(user):
    odd, moved = user / 'my "50%" $HOME', user / "moved"
    (user_units() / "a-serve.service").write_text(user_unit("/bin/bxctl", ["serve", "--home", str(odd)]))
    (user_units() / "broken.service").write_bytes(b"ExecStart='\xff")
    (user_units() / "odd.service").write_text(user_unit("/o p/memoryd", ["--home", str(odd)]))
    shutil.copy(UNITS / "memoryd.service", user_units())
    assert unit_names(odd, None, moved) == ["odd.service", "memoryd.service", None]
    (user_units() / "odd.service.d").mkdir()
    (user_units() / "odd.service.d/override.conf").write_text(
        "ExecStart=\nExecStart=memoryd --home=%h/moved\n"
    )
    assert unit_names(odd, moved) == [None, "odd.service"]


@pytest.fixture
def link(user):
    """An adapter's link to a home that has a unit."""
    (user_units() / "kiln.service").write_text(user_unit("memoryd", ["--home", str(user / "home")]))
    return Link(user / "home")


def test_an_adapter_starts_the_unit_and_no_service_of_its_own(user, link):
    stand_in_systemctl(user, "echo loaded")
    assert ensure_service(link)
    assert (user / "asked").read_text().splitlines()[1:] == [
        "--user reset-failed kiln.service",
        "--user start kiln.service",
    ]
    assert not link.home.memory.exists()


def test_the_units_of_a_home_are_removed_and_no_others(user, link):
    stand_in_systemctl(user, "")
    (user_units() / "web.service").write_text(user_unit("bxctl", ["web", "--home", str(link.home.root)]))
    (user_units() / "z.service").write_text(user_unit("bxctl", ["serve", "--home", str(link.home.root)]))
    for unit in user_units_of(link.home):
        unit.remove()
    assert os.listdir(user_units()) == ["web.service"]
    assert (user / "asked").read_text().splitlines()[::2] == [
        "--user disable --now z.service",
        "--user disable --now kiln.service",
    ]


def test_a_unit_that_fails_gives_its_cause(user, link):
    stand_in_systemctl(
        user, 'case "$*" in *LoadState*) echo loaded;; *StatusText*) echo bad settings;; *) exit 1;; esac'
    )
    with pytest.raises(Failure, match=r"kiln.service did not start: bad settings"):
        ensure_service(link)
    assert not link.home.memory.exists()


def test_without_a_running_systemd_the_adapter_serves_the_home_itself(user, link, monkeypatch):
    launched = []
    monkeypatch.setattr(launch, "_launch", launched.append)
    ensure_service(link)
    stand_in_systemctl(user, "echo Failed to connect to bus >&2; exit 1")
    ensure_service(link)
    assert launched == [link, link]


def test_the_manuals_recipe_makes_a_home_that_the_doctor_passes(tmp_path):
    """Its lines about the home, for our own user and under another root."""
    manual = (UNITS.parents[1] / "docs/deploy.md").read_text()
    recipe = manual[manual.index("install -d ") : manual.index("systemctl daemon-reload && systemctl enable")]
    recipe = re.sub(r"/(var|run)/", lambda found: f"{tmp_path}{found[0]}", recipe)
    recipe = re.sub(r'(-g |group = ")memoryd-ada', rf"\g<1>{os.getgid()}", recipe)
    recipe = re.sub(r"memoryd-ada:?", str(os.getuid()), recipe)
    subprocess.run(["sh", "-ec", recipe], check=True, umask=0o022)
    with Memoryd(tmp_path / "var/lib/boxmaker/ada") as service:
        findings = json.loads(service.bxctl("doctor", "--json").stdout)
        assert [finding for finding in findings if finding["level"] != "ok"] == []
        assert service.bxctl("backup", tmp_path / "var/backups/boxmaker/ada/memory.tar.gz").returncode == 0
