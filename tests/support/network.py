"""An unreliable network between a browser and a test's own host.

Playwright's routing does not see a shared worker's requests, so this works on the sockets.
"""

import re
import selectors
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

_REQUEST_LINE = re.compile(rb"(GET|POST) (\S+) HTTP/1\.1\r\n")


class Network(ThreadingTCPServer):
    """A proxy on loopback. Open `network.link` in place of `web.link`.

    network.requests                every request so far, as "POST /api/session.get"
    network.streams                 how many event streams are open
    network.lose_requests           these requests are cut before they reach the host
    network.lose_answers            these reach the host, and are cut as it answers
    network.hold_answers            these reach the host, and are never answered
    network.vanish(), .reappear()   as when a phone changes networks
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, web):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.host_port = web.port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.link = web.link.replace(web.url, self.url)
        self.requests = []
        self.lose_requests = set()
        self.lose_answers = set()
        self.hold_answers = set()
        self.connections = set()
        self.is_gone = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def streams(self):
        return sum(one.latest.endswith("/api/events") for one in self.connections.copy())

    def vanish(self):
        """Nothing is closed and nothing passes. The streams open now never recover."""
        self.is_gone = True

    def reappear(self):
        self.is_gone = False


class _Connection(BaseRequestHandler):
    latest = ""
    """The request under way, or the last one."""
    is_dead = False

    def handle(self):
        self.server.connections.add(self)
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.host_port)) as host,
            selectors.DefaultSelector() as selector,
        ):
            selector.register(self.request, selectors.EVENT_READ, (self._to_host, host))
            selector.register(host, selectors.EVENT_READ, (self._to_browser, self.request))
            while True:
                for key, _ in selector.select():
                    forward, target = key.data
                    if not (data := key.fileobj.recv(65536)):
                        return
                    self.is_dead |= self.server.is_gone
                    if not self.is_dead:
                        forward(data, target)

    def finish(self):
        self.server.connections.discard(self)

    def _to_host(self, data, host):
        if line := _REQUEST_LINE.match(data):
            self.latest = b" ".join(line.groups()).decode()
            self.server.requests.append(self.latest)
        if self.latest in self.server.lose_requests:
            raise ConnectionResetError
        host.sendall(data)

    def _to_browser(self, data, browser):
        if self.latest in self.server.lose_answers:
            raise ConnectionResetError
        self.is_dead = self.latest in self.server.hold_answers
        if not self.is_dead:
            browser.sendall(data)
