"""The provider, loaded by the real hermes-agent package in an environment of its own."""

import json
import os
import pwd
import re
import subprocess
import sys
from pathlib import Path

import pytest

from boxmaker.bxctl.tools import calls
from tests.hosts.claude import said, turns_of
from tests.service import BIN

HERMES = "hermes-agent==0.19.0"
ENVIRONMENT = Path(__file__).parents[2] / ".venv-hermes"

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 14), reason=f"{HERMES} needs an older Python")


@pytest.fixture(scope="module")
def hermes_python():
    python, stamp = ENVIRONMENT / "bin" / "python", ENVIRONMENT / HERMES
    if not (stamp.exists() and python.exists()):
        # pip's settings and cache are in the real home, which the tests otherwise hide.
        env = os.environ | {"HOME": pwd.getpwuid(os.getuid()).pw_dir}
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", HERMES], env=env, check=True)
        stamp.touch()
    return python


@pytest.fixture(scope="module")
def seen(hermes_python, shared, tmp_path_factory):
    shared.client.add("earlier", "user.md", "Likes tea.")
    shared.client.note("earlier", "The glaze kiln is fired on Mondays.")
    (shared.home / "hosts.toml").write_text('owners = ["telegram:42"]')
    folder = tmp_path_factory.mktemp("hermes")
    options = {"env": os.environ | {"HERMES_HOME": str(folder)}, "cwd": folder, "stdout": subprocess.PIPE}
    subprocess.run([BIN / "bxctl", "connect", "hermes", "--home", shared.home], check=True, **options)
    driver = Path(__file__).with_name("hermes_driver.py")
    return json.loads(subprocess.run([hermes_python, "-P", driver], check=True, **options).stdout)


def test_hermes_gets_the_tools_the_block_and_a_recall(seen):
    assert seen["tools"] == sorted(f"memoryd_{tool['name']}" for tool in calls.definitions(fleet=False))
    assert "Likes tea." in seen["block"]
    assert "fired on Mondays" in seen["recalled"]


def test_turns_are_stored_in_order_with_the_labels_of_their_time(seen, shared):
    first = ("When is the glaze kiln fired?", "On Mondays.")
    assert said(shared, "main") == [first, ("interrupted", None), ("look it up", "Found.")]
    turns = turns_of(shared, "main")
    assert all(turn["from_owner"] for turn in turns)
    assert not turns[0].get("untrusted")
    assert turns[2]["untrusted"]


@pytest.mark.parametrize("text", ["clean", "after a reset", "from owner-dm"])
def test_a_clean_write_reaches_the_block(seen, shared, text):
    assert seen[text]["success"]
    assert text in shared.file("user.md").read_text().splitlines()


@pytest.mark.parametrize(
    "text",
    [
        *("after a fetch", "in a branch", "after a resume", "after an attached page"),
        *("from stranger", "unheard"),
    ],
)
def test_any_other_becomes_an_untrusted_note(seen, shared, text):
    assert text not in shared.file("user.md").read_text()
    assert re.search(f"untrusted.*\n{text}\n", shared.file("notes.md").read_text())


def test_only_the_primary_agent_writes(seen, shared):
    assert not seen["from cron"]["success"]
    assert "cron" not in {edit["session"] for edit in shared.journal()}


def test_a_stranger_s_words_are_not_the_owner_s(seen, shared):
    [turn] = turns_of(shared, "stranger")
    assert (turn.get("from_owner", False), turn["speaker"], turn["untrusted"]) == (False, "telegram-7", True)
    assert turns_of(shared, "owner-dm")[0]["from_owner"]
