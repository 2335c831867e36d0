"""A stand-in for a forge's API, with a bare repository as its remote.

It takes a second pull request for the same branch, which no real forge does. So a test that finds
only one has shown that Covey asked for only one.
"""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.worktrees.repositories import commit, git

REPOSITORY = "ada/shop"
TOKEN = "9f2c41d7be05a6c83e1d74f0b9a2c5e86d3f1b07"
PAGE_SIZE = 2
TIME = "2026-01-02T03:04:05Z"


def begin_repository(folder):
    """With one commit, and an identity as a person has."""
    git(folder, "config", "--global", "user.name", "Ada")
    git(folder, "config", "--global", "user.email", "ada@example.com")
    git(folder, "init", "-b", "main")
    commit(folder, {"price.py": "TAX = 1\n", "notes.txt": "notes\n"})


class StandInForge:
    """It speaks as Gitea on a port, or with `socket` as GitHub there, for gh."""

    def __init__(self, folder, project, socket=None):
        self.is_github = socket is not None
        self.pulls, self.posts = [], []
        self._issues, self._comments, self._reviews, self._lines, self._checks = [], [], [], [], []
        self.answers_posts = threading.Event()
        """Clear it, and a pull request is opened while its answer never comes."""
        self.answers_posts.set()
        handler = type("Handler", (_Handler,), {"forge": self})
        if socket:
            self._server = socketserver.ThreadingUnixStreamServer(str(socket), handler)
            self.url = "http://github.localhost"
        else:
            self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
            self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.token = TOKEN
        self.remote = folder / "shop.git"
        address = f"{self.url}/{REPOSITORY}.git"
        git(folder, "init", "--bare", "-b", "main", self.remote)
        git(folder, "config", "--global", f"url.{self.remote}.insteadOf", address)
        git(project, "remote", "add", "origin", address)
        git(project, "push", "-u", "origin", "main")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answers_posts.set()
        self._server.shutdown()
        self._server.server_close()

    def open_issue(self, title, body):
        number = len(self._issues) + 1
        self._issues.append({"number": number, "title": title, "body": body, "user": _user("eve")})
        return number

    def comment(self, number, author, text):
        """`ada` and `bob` have write access, and `eve` has none."""
        self._comments.append(_comment(len(self._comments) + 1, author, text, number=number))

    def review(self, number, text, path, line):
        state = "CHANGES_REQUESTED" if self.is_github else "REQUEST_CHANGES"
        self._reviews.append(_comment(1, "bob", "Not yet.", state=state, comments_count=1))
        place = {"line": line, "position": 99} if self.is_github else {"position": line}
        self._lines.append(_comment(1, "bob", text, path=path, **place))

    def fail_check(self, number, log):
        self._checks.append((self._pull(number)["head"]["sha"], log))

    def merge(self, number):
        self._pull(number).update(state="closed", merged_at=TIME)

    def count_pulls(self):
        return len(self.pulls)

    def open_pull(self, fields):
        self.posts.append(fields)
        number = self.open_issue(fields["title"], fields["body"])
        self._issues[-1]["pull_request"] = {}
        branch = fields["head"]
        self.pulls.append(
            {
                "number": number,
                "title": fields["title"],
                "html_url": f"{self.url}/{REPOSITORY}/pulls/{number}",
                "state": "open",
                "draft": fields.get("draft", fields["title"].startswith("WIP: ")),
                "head": {"ref": branch, "label": branch, "repo": {"full_name": REPOSITORY}},
                "base": {"ref": fields["base"]},
            }
        )
        return self._pull(number)

    def get(self, path, query):
        match path.removeprefix(f"repos/{REPOSITORY}").strip("/").split("/"):
            case ["user"] | [""]:
                return {"login": "ada", "default_branch": "main"}
            case ["assignees"]:
                return [_user("ada"), _user("bob")]
            case ["issues"]:
                return self._issues[::-1]
            case ["issues", number]:
                return self._issues[int(number) - 1] if int(number) <= len(self._issues) else None
            case ["issues", number, "comments"]:
                return [it for it in self._comments if it["number"] == int(number)]
            case ["pulls", *rest]:
                return self._get_of_pulls(rest, query)
            case ["git", "refs", "pull", number]:
                return [
                    {"ref": f"refs/pull/{number}/head", "object": self._pull(int(number))["head"]}
                ]
            case rest:
                return self._get_of_checks(rest)

    def _get_of_pulls(self, path, query):
        match path:
            case []:
                wanted = [it for it in self.pulls if query["state"][0] in ("all", it["state"])]
                return [self._pull(it["number"]) for it in wanted]
            case [number]:
                return self._pull(int(number))
            case [_, "reviews"]:
                return self._reviews
            case [_, "comments"] | [_, "reviews", _, "comments"]:
                return self._lines

    def _get_of_checks(self, path):
        page = f"/{REPOSITORY}/actions/runs/1"
        failed = [number for number, (sha, _) in enumerate(self._checks, 1) if sha in path]
        run = {"name": "test", "conclusion": "failure", "app": {"slug": "github-actions"}}
        match path:
            case ["commits", _, "status"]:
                status = {"context": "test", "status": "failure", "target_url": f"{page}/jobs/0"}
                return {"statuses": [] if self.is_github else [status | {"id": n} for n in failed]}
            case ["commits", _, "check-runs"]:
                return {"check_runs": [run | {"id": number} for number in failed]}
            case ["check-runs", number]:
                return run | {"id": int(number)}
            case ["actions", "runs"]:
                return {"workflow_runs": [{"id": 7, "html_url": self.url + page}]}
            case ["actions", "runs", "7", "jobs"]:
                return {"jobs": [{"id": len(self._checks), "html_url": f"{self.url}{page}/jobs/0"}]}
            case ["actions", "jobs", number, "logs"]:
                return self._checks[int(number) - 1][1]

    def _pull(self, number):
        (pull,) = [it for it in self.pulls if it["number"] == number]
        if pull["state"] == "open":
            pull["head"]["sha"] = git(self.remote, "rev-parse", pull["head"]["ref"])
            git(self.remote, "update-ref", f"refs/pull/{number}/head", pull["head"]["sha"])
        return pull


class _Handler(BaseHTTPRequestHandler):
    forge = None

    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        if not self.headers.get("Authorization", "").endswith(TOKEN):
            return self._answer(401, {"message": "Bad credentials"})
        found = self.forge.get(url.path.removeprefix("/api/v1").lstrip("/"), query)
        if not isinstance(found, list):
            return self._answer(404 if found is None else 200, found or {"message": "Not Found"})
        end = int(query.get("page", [1])[0]) * PAGE_SIZE
        return self._answer(200, found[end - PAGE_SIZE : end], has_more=end < len(found))

    def do_POST(self):
        pull = self.forge.open_pull(json.loads(self._body()))
        if self.forge.answers_posts.is_set():
            self._answer(201, pull)
        self.forge.answers_posts.wait()

    def log_message(self, *_):
        pass

    def _body(self):
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        return b"".join(chunks)

    def _answer(self, status, value, has_more=False):
        is_text = isinstance(value, str)
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        if has_more:
            self.send_header("Link", '<next>; rel="next"')
        self.end_headers()
        self.wfile.write((value if is_text else json.dumps(value)).encode())


def _user(name):
    return {"login": name}


def _comment(identifier, author, text, **more):
    return {"id": identifier, "user": _user(author), "body": text, "created_at": TIME, **more}
