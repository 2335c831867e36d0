"""The wire, spoken by hand, so that no test of the host depends on Covey's own client."""

import http.client
import json
import uuid
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def value(self):
        assert self.json["result"]["ok"], self.json
        return self.json["result"]["value"]

    @property
    def error(self):
        """That of the method if the request reached one, and else that of the carrier."""
        return self.json["result"].get("error") if "result" in self.json else self.json

    @property
    def refusal(self):
        return self.status, self.error and self.error["code"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def begin(web, method, path, body=None, headers=None):
    """A connection on which a request was sent. Without `headers`, it bears the host's token."""
    url = urlsplit(web.url)
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=30)
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    connection.request(
        method, url.path + path, body, bearer(web.token) if headers is None else headers
    )
    return connection


def send(web, method, path, body=None, headers=None):
    with closing(begin(web, method, path, body, headers)) as connection:
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def envelope(method, payload, rpc_id=None):
    rpc_id = rpc_id or uuid.uuid4().hex
    return {"type": "client-request", "rpcId": rpc_id, "method": method, "payload": payload}


def rpc(web, method, payload, *, rpc_id=None, headers=None):
    return send(web, "POST", f"/api/{method}", envelope(method, payload, rpc_id), headers)


def describe(web, headers):
    return rpc(web, "host.describe", {}, headers=headers)


def respond(web, ask_id, value):
    message = {"type": "client-response", "rpcId": ask_id, "result": {"ok": True, "value": value}}
    return send(web, "POST", "/api/respond", message).json


def log_of(web, session_id, kind=None):
    events = web.call("session.log", sessionId=session_id)["events"]
    return [event for event in events if kind in (None, event["type"])]


class Stream:
    """`with Stream(web, "?sessions=ID") as stream`. With a `body`, it is opened by a POST."""

    def __init__(self, web, query="", *, body=None, headers=None):
        method = "GET" if body is None else "POST"
        self._connection = begin(web, method, f"/api/events{query}", body, headers)
        self.response = self._connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.cursor = None
        self.frames = []
        self.opening = self.block()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()

    def block(self):
        """The next group of lines."""
        lines = []
        while (line := self.response.readline()) != b"\n":
            if not line.endswith(b"\n"):
                raise EOFError("the stream ended")
            lines.append(line.decode().removesuffix("\n"))
        fields = dict(line.split(": ", 1) for line in lines)
        self.cursor = fields.get("id", self.cursor)
        if "data" in fields:
            self.frames.append(json.loads(fields["data"]))
        return lines

    def until(self, method, **fields):
        """Read up to the next frame of this method whose payload has these fields."""
        for _ in range(15):
            while self.block() != [": beat"]:
                frame = self.frames[-1]
                if frame["method"] == method and fields.items() <= frame["payload"].items():
                    return frame
        raise AssertionError(f"no {method} with {fields} among {self.frames}")

    def until_idle(self):
        return self.until("session/status", status="idle")

    def payloads(self, method):
        return [frame["payload"] for frame in self.frames if frame["method"] == method]

    @property
    def events(self):
        return [payload["event"] for payload in self.payloads("session/event")]
