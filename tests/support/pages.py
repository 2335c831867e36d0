"""A web server on loopback with one page."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def page(moved_to=None):
    """Gives a server with a `url` and a count of `visits`. It says "a page", or redirects."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            server.visits += 1
            self.send_response(302 if moved_to else 200)
            self.send_header(
                *("Location", moved_to) if moved_to else ("Content-Type", "text/plain")
            )
            self.end_headers()
            self.wfile.write(b"a page")

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        server.url, server.visits = f"http://127.0.0.1:{server.server_port}/", 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
