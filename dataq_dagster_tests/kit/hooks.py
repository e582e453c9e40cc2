"""A webhook on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.heard.append(message)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def listening():
    """A server with a `url`, the messages that it has `heard`, and the `status` with which it answers."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.heard, server.status = f"http://127.0.0.1:{server.server_port}/secret-path", [], 200
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
