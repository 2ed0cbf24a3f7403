"""Sessions whose replies are withheld: they are counted, reviewed, and their sources trusted."""

import tomllib

from tests.faults.rig import Rig, turn

PROJECT = "git.example/acme/api"


def test_only_the_owners_sessions_with_untrusted_replies_wait_until_decided(tmp_path):
    def waiting():
        return [review["session"]["id"] for review in rig.ask(op="review", withheld=True)["data"]]

    with Rig(tmp_path / "home") as rig:
        rig.start().ask(turn("clean", "Fix it"))
        rig.ask(op="mark", session="clean", untrusted=True)
        rig.ask(turn("script", "Review this diff", untrusted=True, from_owner=False))
        for session in ("trusted", "left", "poisoned", "forgotten"):
            rig.ask(turn(session, f"Read the {session} page", untrusted=True))
        assert waiting() == ["trusted", "left", "poisoned", "forgotten"]
        rig.ask(op="decide-session", id="trusted", verdict="trust")
        rig.ask(op="decide-session", id="left", verdict="leave")
        rig.ask(op="quarantine", session="poisoned")
        rig.ask(op="forget", session="forgotten")
        assert waiting() == []
        rig.ask(turn("left", "Go on"))
        assert waiting() == ["left"]


def test_the_owner_is_told_of_withheld_replies_and_can_trust_their_source(service):
    service.client.request(turn("web", "How does it work?", untrusted=True, project=PROJECT))
    service.client.request({"op": "mark", "session": "web", "cause": "WebFetch: https://pages.example/a"})
    assert "the replies of 1 session" in service.bxctl("status").stdout
    shown = service.bxctl("memory", "review", input="always\nyes\nwhole\n").stdout
    assert "1 item to review" in shown
    assert f"always trust pages.example in {PROJECT}" in shown
    settings = tomllib.loads((service.home / "hosts.toml").read_text())
    assert settings == {"projects": {PROJECT: {"trusted_domains": ["pages.example"]}}}
    assert service.status()["withheld"] == 0
