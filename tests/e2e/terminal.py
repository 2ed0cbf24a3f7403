"""A host's terminal interface, worked as a person would, through a tmux of the sandbox's own."""

import time

from tests.e2e.sandbox import PATIENCE


class Terminal:
    def __init__(self, host, *command):
        self._host = host
        self._tmux("new-session", "-d", "-x", "160", "-y", "60", "env", "-u", "BOXMAKER_TRUSTED", *command)
        host.sandbox.callback(self._tmux, "kill-server", check=False)

    def _tmux(self, *arguments, **options):
        return self._host.run("tmux", "-S", self._host.sandbox.home / "tmux", *arguments, **options).stdout

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text, *, gone=False):
        deadline = time.monotonic() + PATIENCE / 6
        while (text in (screen := self.screen)) == gone:
            assert time.monotonic() < deadline, (
                f"{text!r} never {'left' if gone else 'reached'} the screen:\n{screen}"
            )
            time.sleep(0.2)
        return screen

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def enter(self, text):
        self.press("-l", text)
        self.wait_for(text[-20:])
        time.sleep(0.5)  # an Enter straight after fast typing is taken for part of a paste
        self.press("Enter")
