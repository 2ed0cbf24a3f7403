"""Only the browser that used the link may read or act, and only from the page itself."""

import os
import stat
from pathlib import Path

import pytest

from boxmaker.bxctl.web.pages import PAGES
from tests.service import wait_for
from tests.web.rig import Visitor, serving

WRITE = {"op": "write", "args": {"action": "add", "file": "user.md", "text": "Was never let in."}}


@pytest.fixture
def stranger(owner):
    """Knows the whole address, and the link that has been used."""
    with Visitor(owner.link) as visitor:
        yield visitor


@pytest.fixture(autouse=True)
def nothing_is_written(memoryd):
    yield
    assert "Was never let in." not in memoryd.client.block().text


def test_without_the_cookie_nothing_answers(stranger):
    paths = [*PAGES, "/static/page.js", "/missing", "/enter", stranger.link, stranger.origin]
    assert {stranger.get(path).status_code for path in paths} == {403}
    assert stranger.call(WRITE).status_code == 403
    assert stranger.get("", headers={"Cookie": "bxctl-web=é".encode()}).status_code == 403
    assert not stranger.cookies


def test_a_refusal_does_not_give_the_prefix_away(stranger):
    response = stranger.get(stranger.origin)
    assert stranger.base_url.path.strip("/") not in response.text + str(response.headers)
    assert "Run `bxctl web`" in response.text


def test_the_link_still_leads_in_for_the_browser_that_used_it(owner):
    cookie = owner.get(owner.link).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict", f"Path={owner.base_url.path}"} <= set(cookie.split("; "))


@pytest.mark.parametrize("host", ["memory.example", "memory.example:{port}", "127.0.0.1:1", "127.0.0.1"])
def test_another_host_name_is_refused(owner, host):
    assert owner.get("", headers={"Host": host.format(port=owner.base_url.port)}).status_code == 403


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:1", "https://memory.example"])
def test_a_change_from_another_origin_is_refused(owner, origin):
    assert owner.post("call", json=WRITE, headers={"Origin": origin} if origin else {}).status_code == 403


@pytest.mark.parametrize("site", ["same-site", "cross-site"])
def test_another_site_cannot_even_load_a_page(owner, site):
    assert owner.get("search", headers={"Sec-Fetch-Site": site}).status_code == 403


def test_every_answer_carries_the_policy(owner, stranger):
    for response in (owner.get(""), owner.get("static/page.js"), owner.get("missing"), stranger.get("")):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["cache-control"] == "no-store"


def test_only_the_pages_own_calls_are_passed_on(owner):
    assert owner.call({"op": "checkpoint"}).json()["code"] == "bad-request"
    assert owner.get("call").status_code == 405
    assert owner.post("call", content=iter([b"{}"]), headers={"Origin": owner.origin}).status_code == 413


def test_the_browser_gets_the_link_in_a_private_file_and_it_works_once(memoryd, tmp_path):
    browser, arguments = tmp_path / "browser", tmp_path / "arguments"
    browser.write_text(f'#!/bin/sh\necho "$@" > {arguments}\n')
    browser.chmod(0o700)
    with serving(memoryd, (), os.environ | {"BROWSER": str(browser)}) as link:
        given = wait_for(lambda: arguments.exists() and arguments.read_text().strip())
        launcher = Path(given.removeprefix("file://"))
        assert link in launcher.read_text()
        assert stat.S_IMODE(launcher.parent.stat().st_mode) == 0o700
        with Visitor(link) as first, Visitor(link) as second:
            assert [second.get(link + "0").status_code, second.head(link).status_code] == [403, 403]
            assert [it.get(link).status_code for it in (first, second)] == [200, 403]
            assert [it.get("").status_code for it in (first, second)] == [200, 403]
    assert not launcher.exists()
