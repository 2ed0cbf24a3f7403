"""What an owner does on the page, and what the service then holds."""

import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.service import PATIENCE
from tests.web.rig import printed_link, web_command

LISBON = "Lives in Lisbon. Uses metric units and the 24-hour clock."

TIDEPOOL = "github.com/acme/tidepool"


@contextmanager
def served(machine, service):
    """Gives the page's address, and the file that leads a browser in."""
    (opener := machine.write("open", '#!/bin/sh\necho "$1"\n')).chmod(0o700)
    with machine.running(*web_command(service), env={"BROWSER": str(opener)}, stdout=subprocess.PIPE) as web:
        yield printed_link(web).partition("enter?")[0], web.stdout.readline().strip()


@contextmanager
def opened(machine, browser, service):
    """Today, reached as an owner reaches it. No script may fail, and the policy may have nothing to block."""
    with served(machine, service) as (base, launcher), browser.new_context(base_url=base) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(launcher, wait_until="commit")
        page.wait_for_url(lambda url: url.partition("?")[0] == base)
        yield page
        assert faults == []


def item(page, text):
    return page.locator(".item:not(.gone)", has_text=text).first


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def follow(place, name):
    (link := place.get_by_role("link", name=name).first).click()
    link.page.wait_for_load_state()


def answered(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def rewrite(page, row, button, text):
    press(row, button)
    page.locator(".editing textarea").fill(text)
    page.locator(".editing .primary").click()


def block(service):
    return service.client.block().text


def notes(service):
    return {view["note"]["text"]: view["note"] for view in service.admin(op="notes").data}
