"""A stand-in for SearXNG, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

RESULTS = [
    {"url": "https://owls.example/barn", "title": "Barn <b>owls</b>", "content": "They\nhunt."},
    {"url": "javascript:alert(1)", "title": "No page"},
    {"url": "https://birds.example/", "title": None},
]


@contextmanager
def searxng(home):
    """Gives the home's SearXNG, which keeps its `queries`. Set its `status` or its `body`."""

    class Search(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            fields = parse_qs(address.query)
            server.queries += fields["q"]
            is_right = address.path == "/search" and fields["format"] == ["json"]
            self.send_response(server.status if is_right else 404)
            self.end_headers()
            self.wfile.write(server.body.encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Search) as server:
        server.queries, server.status, server.body = [], 200, json.dumps({"results": RESULTS})
        home.configure(web_search={"searxng": f"http://127.0.0.1:{server.server_port}/"})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
