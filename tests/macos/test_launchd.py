"""launchd's agents, against a stand-in for `launchctl`."""

import json
import os
import plistlib
from functools import partial

import pytest

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.link import launch
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.units import unit_for, unit_named, user_units_of
from tests.hosts.claude import stopping_what_starts
from tests.importing.reading import write
from tests.service import BIN, Memoryd

# From Apple's launchd.plist(5). launchd passes over a key that it does not know, or one of the wrong type.
DOCUMENTED = {
    "Label": str,
    "ProgramArguments": list,
    "RunAtLoad": bool,
    "KeepAlive": dict,
    "ExitTimeOut": int,
    "ProcessType": str,
    "Umask": int,
    "StandardOutPath": str,
    "StandardErrorPath": str,
}
DOMAIN = f"gui/{os.getuid()}"


def stand_in_launchctl(user, on_kickstart):
    script = f'#!/bin/sh\necho "$*" >> {user}/asked\nif [ "$1" = kickstart ]; then\n{on_kickstart}\nfi\n'
    (write(user, {"launchctl": script}) / "launchctl").chmod(0o755)


def install(name, *command):
    unit = unit_named(name)
    write(unit.path.parent, {unit.path.name: unit.text(list(map(str, command)))})
    return unit


def test_install_writes_agents_as_apple_documents_them(user):
    home = user / 'my <50%> & "$HOME"'
    done = Memoryd(home).bxctl("service", "install", "--serve")
    paths = sorted((user / "Library/LaunchAgents").iterdir())
    server, service = (plistlib.loads(path.read_bytes()) for path in paths)
    for path, agent in zip(paths, (server, service), strict=True):
        assert {key: type(value) for key, value in agent.items()} == DOCUMENTED
        assert path.name == f"{agent['Label']}.plist"
        assert f"  launchctl bootstrap {DOMAIN} {path}\n" in done.stdout
    assert service["ProgramArguments"] == [str(BIN / "memoryd"), "--home", str(home)]
    assert server["ProgramArguments"][:2] == [str(BIN / "bxctl"), "serve"]
    assert service["KeepAlive"] == {"SuccessfulExit": False}
    assert "systemctl" not in done.stdout


def test_a_homes_agents_are_found_in_any_case_among_other_programs_and_removed(user):
    others = {
        "cut.plist": "<?xml version='1.0'?><plist><dict>",
        "list.plist": plistlib.dumps([]),
        "x.plist": "x",
    }
    folder = write(user / "Library/LaunchAgents", others)
    service = install("kiln", "/bin/memoryd", "--home", user / "Kiln")
    install("kiln-serve", "/bin/bxctl", "serve", "--home", user / "Kiln")
    assert (unit_for(Home(user / "kiln")).path, unit_for(Home(user / "other"))) == (service.path, None)
    stand_in_launchctl(user, ":")
    for unit in user_units_of(Home(user / "kiln")):
        unit.remove()
    assert sorted(os.listdir(folder)) == sorted(others)
    asked = (user / "asked").read_text().splitlines()
    assert asked == [f"bootout {DOMAIN}/boxmaker.kiln-serve", f"bootout {DOMAIN}/boxmaker.kiln"]


def test_setup_has_launchd_start_the_service_and_status_and_doctor_name_the_agent(stopped, user, monkeypatch):
    monkeypatch.chdir(user)
    stand_in_launchctl(user, f"{BIN / 'memoryd'} --home {stopped.home} > /dev/null 2>&1 &")
    with stopping_what_starts(stopped):
        done = stopped.bxctl("setup", "--yes", "--service")
        assert "Run memoryd under launchd" in done.stdout and done.returncode == 0, done
        assert "its unit is boxmaker.memoryd\n" in stopped.bxctl("status").stdout
    assert [line.split()[0] for line in (user / "asked").read_text().splitlines()] == [
        "enable",
        "bootstrap",
        "kickstart",
    ]
    assert not (stopped.home / "run" / "memoryd.log").exists()
    remedy = json.loads(stopped.bxctl("doctor", "--json").stdout)[0]["remedy"]
    assert remedy == f"start it with `launchctl kickstart {DOMAIN}/boxmaker.memoryd`"


def test_an_agent_that_fails_gives_its_cause_and_over_ssh_the_adapter_serves_the_home(user, monkeypatch):
    link, launched = Link(user / "home"), []
    log = install("memoryd", "memoryd", "--home", link.home.root).log
    monkeypatch.setattr(launch, "_launch", launched.append)
    stand_in_launchctl(user, "exit 125")
    assert launch.ensure_service(link) and launched == [link]

    write(log.parent, {log.name: "memoryd: bad settings\n"})
    stand_in_launchctl(user, ":")
    monkeypatch.setattr(launch, "_wait_for_start", partial(launch._wait_for_start, has_failed=lambda: True))
    with pytest.raises(Failure, match=f"did not start: bad settings .its log is {log}"):
        launch.ensure_service(link)
