"""A Honcho on loopback, with faults on demand.

with Double(flaky=0.1) as honcho, Memoryd(home, honcho.settings()) as service:
    service.client.turn("s", "Hello", "Hi", from_owner=True)
    wait_until_drained(service)
    assert honcho.texts("agent") == ["Hello", "Hi"]
"""

import json
import random
import socket
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.honcho.model import Model
from tests.service import wait_for

# "late" drops the connection and commits afterwards, as after a client's timeout. "drop" commits first.
FAULTS = ("429", "500-before", "500-after", "late", "drop")
LATE_SECONDS = 0.05


def is_write(method, target):
    return method == "POST" and target.endswith(("/messages", "/conclusions"))


def wait_until_drained(service, **patience):
    """The sync report, once all that was acknowledged has been decided and nothing waits."""
    return wait_for(lambda: not (report := service.admin(op="sync").data)["waiting"] and report, **patience)


class Double(Model):
    def __init__(self, keys=None, flaky=0.0, seed=0):
        super().__init__(keys)
        self.flaky = flaky  # the share of all requests that meet one of `FAULTS`
        self.next_writes = deque()  # one fault for each of the coming writes
        self.always = None  # a fault for every request: also "hang", or any status such as "307"
        self.requests = []  # (method, target, body) of all that arrived
        self.faults_met = []
        self.port = 0
        self._random = random.Random(seed)
        self._lock = threading.RLock()
        self._server = None

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *exception):
        self.down()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def settings(self, more="", settle=0.3):
        """A `[honcho]` table, with `more` lines in it. Workspaces: `agent`, `agent-untrusted`, `fleet`."""
        table = f'url = "{self.url}"\nowner = "owner"\nagent = "agent"\nsettle_seconds = {settle}\n{more}'
        return f'[honcho]\n{table}\n[honcho.workspaces]\nfleet = "fleet"\n'

    def up(self):
        self._server = Server(self)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def down(self):
        """Drop every connection, and refuse new ones until `up`."""
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()
            server.closed.set()
            for connection in list(server.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def saw(self, text):
        return any(text.encode() in body for _, _, body in self.requests)

    def fault_for(self, method, target, body):
        with self._lock:
            self.requests.append((method, target, body))
            fault = self.always
            if not fault and self.next_writes and is_write(method, target):
                fault = self.next_writes.popleft()
            elif not fault and self._random.random() < self.flaky:
                fault = self._random.choice(FAULTS)
            self.faults_met += [fault] if fault else []
            return fault

    def finish_deletions(self):
        with self._lock:
            super().finish_deletions()

    def answer(self, *request):
        with self._lock:
            return super().answer(*request)


class Server(ThreadingHTTPServer):
    def __init__(self, double):
        super().__init__(("127.0.0.1", double.port), Handler)
        self.double = double
        self.connections = set()
        self.closed = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):  # the client was killed
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, *arguments):
        pass

    def serve(self):
        double, size = self.server.double, int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        request = (self.command, self.path, self.headers.get("Authorization", ""), body)
        fault = double.fault_for(self.command, self.path, body) if len(body) == size else "cut"
        self.close_connection = bool(fault)
        if fault in ("500-after", "drop"):
            double.answer(*request)
        if not fault:
            self.reply(*double.answer(*request))
        elif fault == "late":
            threading.Timer(LATE_SECONDS, double.answer, request).start()
        elif fault == "hang":
            self.server.closed.wait()
        elif fault[:3].isdigit():
            self.reply(int(fault[:3]), {"detail": "An unexpected error occurred"})

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def reply(self, status, value):
        content = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "0")
            self.send_header("Connection", "close")
        if 300 <= status < 400:
            self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content)
