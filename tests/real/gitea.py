"""A real Gitea on loopback, with the people and the runner that a pull request meets."""

import base64
import json
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import until
from tests.support.forge import REPOSITORY, TIME
from tests.worktrees.repositories import commit, git

PASSWORD = "only-for-this-test"
SETTINGS = """
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[api]
MAX_RESPONSE_ITEMS = 2
"""
WORKFLOW = """
on: pull_request
jobs:
  test:
    runs-on: test
    steps:
      - run: pytest
"""


@contextmanager
def running_gitea(program, folder, project):
    """`project` gets it as `origin`, with a login that git stores."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "custom/conf").mkdir(parents=True)
    (folder / "custom/conf/app.ini").write_text(SETTINGS.format(user=folder.owner(), port=port))
    command = [program, "--work-path", folder]
    subprocess.run([*command, "migrate"], check=True, capture_output=True)
    for name in ("ada", "bob", "eve"):
        user = ["--username", name, "--password", PASSWORD, "--email", f"{name}@example.com"]
        creation = [*command, "admin", "user", "create", *user, "--must-change-password=false"]
        subprocess.run(creation, check=True, capture_output=True)
    with (folder / "log.txt").open("w") as log:
        server = subprocess.Popen([*command, "web"], stdout=log, stderr=log)
    try:
        yield Gitea(f"http://127.0.0.1:{port}", project)
    finally:
        server.kill()
        server.wait()


class Gitea:
    """It has the methods of `StandInForge`."""

    def __init__(self, url, project):
        self.url = url
        until(lambda: self._attempt("GET", "version"), timeout=120)
        scopes = ["write:repository", "read:issue"]
        self.token = self._api("POST", "users/ada/tokens", name="covey", scopes=scopes)["sha1"]
        self._api("POST", "user/repos", name="shop", default_branch="main")
        self._repository("PUT", "collaborators/bob", permission="write")
        login = url.replace("//", f"//ada:{PASSWORD}@")
        Path.home().joinpath(".git-credentials").write_text(f"{login}\n")
        git(project, "config", "--global", "credential.helper", "store")
        git(project, "remote", "add", "origin", f"{url}/{REPOSITORY}.git")
        commit(project, {".gitea/workflows/test.yml": WORKFLOW})
        git(project, "push", "-u", "origin", "main")
        until(lambda: not self._repository("GET", "")["empty"])

    def open_issue(self, title, body):
        return self._repository("POST", "issues", "eve", title=title, body=body)["number"]

    def comment(self, number, author, text):
        self._repository("POST", f"issues/{number}/comments", author, body=text)

    def review(self, number, text, path, line):
        comments = [{"body": text, "path": path, "new_position": line}]
        review = {"event": "REQUEST_CHANGES", "body": "Not yet.", "comments": comments}
        self._repository("POST", f"pulls/{number}/reviews", "bob", **review)

    def fail_check(self, number, log):
        """Takes the pull request's job of Gitea Actions, as a runner does, and fails it."""
        token = self._repository("POST", "actions/runners/registration-token")["token"]
        runner = self._as_runner({}, "Register", name="test", token=token, labels=["test"])[
            "runner"
        ]
        login = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        task = until(lambda: self._as_runner(login, "FetchTask").get("task"))
        rows = [{"time": TIME, "content": line} for line in log.split("\n")]
        self._as_runner(login, "UpdateLog", taskId=task["id"], rows=rows, noMore=True)
        state = {"id": task["id"], "result": "RESULT_FAILURE", "stoppedAt": TIME}
        self._as_runner(login, "UpdateTask", state=state)

    def merge(self, number):
        path = f"repos/{REPOSITORY}/pulls/{number}/merge"
        until(lambda: self._attempt("POST", path, Do="merge"))

    def fork(self):
        """Returns the address of a fork to which `ada` can push."""
        self._api("POST", "orgs", username="crew")
        return self._repository("POST", "forks", organization="crew")["clone_url"]

    def count_pulls(self):
        return len(self._repository("GET", "pulls?state=all"))

    def _attempt(self, method, path, **fields):
        with suppress(OSError):
            self._api(method, path, **fields)
            return True

    def _repository(self, method, path, user="ada", **fields):
        return self._api(method, f"repos/{REPOSITORY}/{path}".rstrip("/"), user, **fields)

    def _api(self, method, path, user="ada", **fields):
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        return self._send(method, f"api/v1/{path}", {"Authorization": f"Basic {login}"}, fields)

    def _as_runner(self, login, procedure, **fields):
        return self._send("POST", f"api/actions/runner.v1.RunnerService/{procedure}", login, fields)

    def _send(self, method, path, headers, fields):
        body = None if method == "GET" else json.dumps(fields).encode()
        headers = headers | {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{path}", body, headers, method=method)
        with urllib.request.urlopen(request) as response:
            return json.loads(response.read() or "null")
