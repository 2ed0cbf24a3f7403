"""The owner's page in headless Chromium, on the made-up week of examples/."""

import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from examples import week
from tests.e2e.sandbox import Sandbox
from tests.e2e.web.steps import opened
from tests.service import PATIENCE, Memoryd

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("web")) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def browser(machine):
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    wrapper = machine.write(
        "chromium", f'#!/bin/sh\nexec {shlex.join(machine.network.inside(chromium))} "$@"\n'
    )
    wrapper.chmod(0o700)
    # Not the sandbox's TMPDIR, which is too long for Chromium's socket.
    env = machine.env | {"TMPDIR": "/tmp"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=wrapper, args=FLAGS, env=env)


@pytest.fixture(scope="session")
def a_week(tmp_path_factory):
    week.fill(home := tmp_path_factory.mktemp("week"))
    return home


@pytest.fixture
def memoryd(a_week, tmp_path):
    with Memoryd(shutil.copytree(a_week, tmp_path / "home")) as service:
        yield service


@pytest.fixture
def page(machine, browser, memoryd):
    with opened(machine, browser, memoryd) as page:
        yield page
