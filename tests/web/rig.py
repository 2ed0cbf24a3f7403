"""A real `bxctl web`, and a client that has used its link."""

import json
import signal
import subprocess
from contextlib import contextmanager
from html.parser import HTMLParser

import httpx

from tests.service import BIN, PATIENCE


def web_command(service, *arguments):
    return [BIN / "bxctl", "--home", service.home, "web", *arguments]


def printed_link(process):
    return next(line for line in process.stdout if line.startswith("http://")).strip()


@contextmanager
def serving(service, arguments=("--no-open",), env=None):
    """Gives the link. The command must end quietly on Ctrl-C."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(web_command(service, *arguments), text=True, env=env, **pipes) as process:
        try:
            yield printed_link(process)
        finally:
            process.send_signal(signal.SIGINT)
            ending = process.communicate(timeout=PATIENCE)
        assert (process.returncode, *ending) == (0, "", "")


class Visitor(httpx.Client):
    def __init__(self, link):
        super().__init__(
            base_url=link.partition("enter?")[0], timeout=PATIENCE, trust_env=False, verify=False
        )
        self.link = link
        self.origin = f"http://{self.base_url.netloc.decode()}"

    def page(self, path, **parameters):
        response = self.get(path, params=parameters or None)
        assert response.status_code == 200, response.text.partition("<main")[2][:1000]
        return ParsedPage(response.text)

    def call(self, call):
        return self.post("call", json=call, headers={"Origin": self.origin})


class ParsedPage(HTMLParser):
    """A page as a browser would read it: its elements and its text."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.elements if name in attributes]

    def calls(self, op):
        return [call for call in map(json.loads, self.values("data-call")) if call["op"] == op]

    def link(self, rel):
        return next((it["href"] for tag, it in self.elements if tag == "a" and it.get("rel") == rel), None)
