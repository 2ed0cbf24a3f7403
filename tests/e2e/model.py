"""A model that answers from a script, and records what reached it. Each API is a subclass."""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = "The lighthouse at Skerry Point was painted ochre in 1911."


@dataclass
class Call:
    """The model's call of a tool, by the host's name for it."""

    name: str
    arguments: dict
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:16]}")


@dataclass
class Request:
    path: str
    body: dict
    cue: str | None = None  # of the script that answered it

    @property
    def text(self):
        """Every string that the model was given."""
        return "\n".join(strings(self.body))


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def event_stream(events):
    """A response of server-sent events. Those that have a `type` are named by it."""
    lines = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
    return "text/event-stream", "".join(lines)


def document(value):
    return "application/json", json.dumps(value)


class ScriptedModel:
    """Also serves `PAGE` to any GET of `/page`."""

    def __init__(self, network):
        self.requests = []
        self._scripts = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket = network.socket()
        self._server.server_bind()
        self._server.server_activate()
        self._server.model = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def script(self, cue, *steps):
        """Answer with `steps`, one for each request, where a prompt holds `cue`.

        A step is text, a `Call`, a tuple of those, or a function that makes one from the `Request`.
        If two scripts fit a request, the one that was given first answers: give a subagent's first.
        """
        self._scripts.append((cue, list(steps)))

    def take_unplayed(self):
        scripts, self._scripts = self._scripts, []
        return {cue: steps for cue, steps in scripts if steps}

    def prompts(self, request):
        """The user's messages, without tool results. Nothing for a side question, such as for a title."""
        raise NotImplementedError

    def respond(self, request, text, calls):
        """The content type and the body that say `text` and make `calls`."""
        raise NotImplementedError

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            asked, step = "\n".join(strings(self.prompts(request))), "Noted."
            for cue, steps in self._scripts:
                if steps and cue in asked:
                    request.cue, step = cue, steps.pop(0)
                    break
        step = step(request) if callable(step) else step
        parts = step if isinstance(step, tuple) else (step,)
        text = "".join(part for part in parts if isinstance(part, str))
        return self.respond(request, text, [part for part in parts if isinstance(part, Call)])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/page":
            self._send("text/plain", PAGE)
        else:
            self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(*self.server.model.answer(Request(self.path, body)))

    def _send(self, content_type, body):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
