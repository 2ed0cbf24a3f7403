"""A loopback double of an OpenAI-compatible server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop"):
    content = content if isinstance(content, str) else json.dumps(content)
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]})


class Answering(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], body))
        status, answer = server.first.pop(0) if server.first else (server.status, server.answer)
        if answer is None:
            server.closing.wait()
            return
        answer = answer() if callable(answer) else answer
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """It gives each `(status, answer)` in `first` once, and then `status` and `answer`. None is silence."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Answering) as server:
        server.requests, server.first, server.status, server.answer = [], [], 200, None
        server.url, server.closing = f"http://127.0.0.1:{server.server_port}/v1/", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
