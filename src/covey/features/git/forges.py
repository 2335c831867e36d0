"""One repository on a forge. Gitea's API follows GitHub's, so the two differ in a few places."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from msgspec import Struct

from covey.features.git.transports import Answer, Transport, forge_error
from covey.protocol.methods.pulls import CheckState, ForgeIssue, Pull, PullCheck, PullComment

T = TypeVar("T")

PAGE_SIZE = 50
MAX_PAGES = 200

_VERDICTS: dict[str, Literal["approved", "changes-requested"]] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes-requested",
    "REQUEST_CHANGES": "changes-requested",
}
_CHECK_STATES: dict[str | None, CheckState] = {
    None: "pending",
    "pending": "pending",
    "success": "passed",
    "warning": "passed",
    "neutral": "passed",
    "skipped": "skipped",
    "cancelled": "skipped",
    "stale": "skipped",
}
"""Any other word is a failure."""


class _User(Struct):
    login: str = ""


class _Repository(Struct):
    full_name: str = ""
    default_branch: str = ""


class _Side(Struct):
    ref: str
    sha: str = ""
    label: str = ""
    repo: _Repository | None = None


class ForgePull(Struct):
    number: int
    title: str
    html_url: str
    state: str
    head: _Side
    base: _Side
    draft: bool = False
    merged_at: str | None = None

    def comes_from(self, repository: str) -> bool:
        return bool(self.head.repo and self.head.repo.full_name.lower() == repository.lower())

    def shown(self) -> Pull:
        state: Literal["open", "merged", "closed"] = "merged" if self.merged_at else "closed"
        if self.state == "open":
            state = "open"
        url = _link(self.html_url)
        return Pull(self.number, self.title, url, state, self.draft, self.base.ref, self.head.sha)


class Issue(Struct):
    number: int
    title: str
    body: str | None = None
    user: _User | None = None
    pull_request: dict[str, Any] | None = None

    def shown(self) -> ForgeIssue:
        return ForgeIssue(self.number, self.title, _name(self.user), self.pull_request is not None)


class _Comment(Struct):
    """A comment on the whole or on a line, or a review."""

    id: int
    body: str | None = None
    user: _User | None = None
    html_url: str = ""
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    position: int | None = None
    original_position: int | None = None
    state: str = ""
    comments_count: int = 0
    resolver: _User | None = None

    def shown(self, kind: str, line: int | None = None) -> PullComment:
        time = self.submitted_at or self.created_at
        return PullComment(
            f"{kind}-{self.id}",
            _name(self.user),
            self.body or "",
            round(time.timestamp() * 1000) if time else 0,
            _link(self.html_url),
            self.path,
            line or None,
            _VERDICTS.get(self.state),
        )


class _Status(Struct):
    id: int
    context: str
    state: str = ""
    status: str = ""
    """Gitea's name for `state`."""
    description: str | None = None
    target_url: str | None = None


class _Statuses(Struct):
    statuses: list[_Status] | None = None


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _App(Struct):
    slug: str = ""


class _CheckRun(Struct):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    output: _Output = msgspec.field(default_factory=_Output)
    app: _App | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _Job(Struct):
    """A job, or a workflow's run."""

    id: int
    html_url: str = ""


class _Jobs(Struct):
    workflow_runs: list[_Job] | None = None
    jobs: list[_Job] | None = None


class _Object(Struct):
    sha: str


class _Ref(Struct):
    ref: str
    object: _Object


class _Refusal(Struct):
    message: str = ""
    errors: list[Any] | None = None


class Forge(ABC):
    def __init__(self, transport: Transport, url: str, repository: str) -> None:
        self._transport = transport
        self.url = url
        self.repository = repository
        self.address = f"{url}/{repository}"
        self._root = f"repos/{quote(repository)}"

    @abstractmethod
    async def pulls_from(self, repository: str, branch: str) -> list[ForgePull]:
        """Those of a branch, which may be a fork's: the open ones, or else the latest closed."""

    @abstractmethod
    async def log(self, commit: str, check: PullCheck) -> str:
        """Empty if the check ran elsewhere, or the forge no longer has its log."""

    @abstractmethod
    async def _line_comments(self, number: int, reviews: list[_Comment]) -> list[PullComment]: ...

    @abstractmethod
    def _as_draft(self, title: str) -> dict[str, object]: ...

    async def default_branch(self) -> str:
        return (await self._get("", _Repository)).default_branch

    async def pull(self, number: int) -> ForgePull:
        return await self._get(f"/pulls/{number}", ForgePull)

    async def issue(self, number: int) -> Issue:
        return await self._get(f"/issues/{number}", Issue)

    async def open_issues(self) -> list[Issue]:
        return await self._get(f"/issues?{_page(1, state='open')}", list[Issue])

    async def writers(self) -> set[str]:
        """On either forge, those to whom work can be assigned are the repository's own people."""
        return {user.login for user in await self._list("/assignees", list[_User])}

    async def open_pull(
        self, repository: str, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> ForgePull:
        head = branch if repository == self.repository else f"{_owner(repository)}:{branch}"
        fields: dict[str, object] = {"head": head, "base": base, "title": title, "body": body}
        request = msgspec.json.encode(fields | (self._as_draft(title) if draft else {}))
        return decode(await self._transport.send(f"{self._root}/pulls", request), ForgePull)

    async def checks(self, commit: str) -> list[PullCheck]:
        pages = await self._pages(f"/commits/{quote(commit)}/status", _Statuses)
        return [
            PullCheck(
                f"status-{commit[:12]}-{it.id}",
                it.context,
                _CHECK_STATES.get(it.state or it.status, "failed"),
                it.description or "",
                _link(it.target_url or "", self.url),
            )
            for page in pages
            for it in page.statuses or ()
        ]

    async def comments(self, number: int, *, is_pull: bool = True) -> list[PullComment]:
        """Oldest first. A review that its author has not submitted is left out."""
        general = await self._list(f"/issues/{number}/comments", list[_Comment])
        found = [it.shown("comment") for it in general]
        if is_pull:
            reviews = await self._list(f"/pulls/{number}/reviews", list[_Comment])
            reviews = [it for it in reviews if it.state != "PENDING"]
            found += [it.shown("review") for it in reviews if it.body or it.state in _VERDICTS]
            found += await self._line_comments(number, reviews)
        return sorted(found, key=lambda comment: comment.time)

    async def _job_log(self, job_id: int) -> str:
        answer = await self._transport.send(f"{self._root}/actions/jobs/{job_id}/logs")
        if answer.status in (404, 410):
            return ""
        _check(answer)
        return answer.body.decode("utf-8-sig", "replace")

    async def _get(self, path: str, of: type[T]) -> T:
        return decode(await self._transport.send(self._root + path), of)

    async def _list(self, path: str, of: type[list[T]], **query: str) -> list[T]:
        return [item for page in await self._pages(path, of, **query) for item in page]

    async def _pages(self, path: str, of: type[T], **query: str) -> list[T]:
        pages = []
        for number in range(1, MAX_PAGES + 1):
            answer = await self._transport.send(f"{self._root}{path}?{_page(number, **query)}")
            pages.append(decode(answer, of))
            if not answer.has_next_page:
                return pages
        raise forge_error(
            f"The list {self.repository}{path} is too long: "
            f"Covey reads at most {MAX_PAGES} pages of {PAGE_SIZE} items."
        )


class GitHub(Forge):
    async def pulls_from(self, repository: str, branch: str) -> list[ForgePull]:
        head = f"{_owner(repository)}:{branch}"
        pulls = await self._list("/pulls", list[ForgePull], state="all", head=head)
        pulls = [it for it in pulls if it.head.ref == branch and it.comes_from(repository)]
        return [it for it in pulls if it.state == "open"] or pulls

    async def checks(self, commit: str) -> list[PullCheck]:
        pages = await self._pages(f"/commits/{quote(commit)}/check-runs", _CheckRuns)
        runs = [
            PullCheck(
                f"run-{it.id}",
                it.name,
                _CHECK_STATES.get(it.conclusion, "failed"),
                it.output.title or "",
                _link(it.html_url or ""),
            )
            for page in pages
            for it in page.check_runs
        ]
        return runs + await super().checks(commit)

    async def log(self, commit: str, check: PullCheck) -> str:
        kind, _, number = check.id.partition("-")
        if kind != "run":
            return ""
        run = await self._get(f"/check-runs/{number}", _CheckRun)
        if run.app and run.app.slug == "github-actions":
            return await self._job_log(run.id)
        return "\n\n".join(filter(None, [run.output.summary, run.output.text]))

    async def _line_comments(self, number: int, reviews: list[_Comment]) -> list[PullComment]:
        comments = await self._list(f"/pulls/{number}/comments", list[_Comment])
        return [it.shown("line", it.line or it.original_line) for it in comments]

    def _as_draft(self, title: str) -> dict[str, object]:
        return {"draft": True}


class Gitea(Forge):
    async def pulls_from(self, repository: str, branch: str) -> list[ForgePull]:
        def matching(pulls: list[ForgePull]) -> list[ForgePull]:
            # Once the branch is deleted, only the label still names it.
            return [it for it in pulls if it.head.label == branch and it.comes_from(repository)]

        if found := matching(await self._list("/pulls", list[ForgePull], state="open")):
            return found
        latest = _page(1, state="closed", sort="recentupdate")
        closed = matching(await self._get(f"/pulls?{latest}", list[ForgePull]))
        if not closed:
            return []
        # Gitea gives the branch's present commit even for a closed one, whose own ref stands still.
        pull = max(closed, key=lambda it: it.number)
        for ref in await self._get(f"/git/refs/pull/{pull.number}", list[_Ref]):
            if ref.ref == f"refs/pull/{pull.number}/head":
                pull.head.sha = ref.object.sha
        return [pull]

    async def log(self, commit: str, check: PullCheck) -> str:
        """A status links to its job's page, whose numbers are not those of the API."""
        page = urlsplit(check.url).path
        if "/actions/runs/" not in page:
            return ""
        answer = await self._transport.send(
            f"{self._root}/actions/runs?{_page(1, head_sha=commit)}"
        )
        if answer.status == 404:  # Before version 1.25, the API lists no runs.
            return ""
        for run in decode(answer, _Jobs).workflow_runs or ():
            if page.startswith(f"{urlsplit(run.html_url).path}/"):
                listing = await self._get(f"/actions/runs/{run.id}/jobs?{_page(1)}", _Jobs)
                for job in listing.jobs or ():
                    if urlsplit(job.html_url).path == page:
                        return await self._job_log(job.id)
        return ""

    async def _line_comments(self, number: int, reviews: list[_Comment]) -> list[PullComment]:
        paths = [f"/pulls/{number}/reviews/{it.id}/comments" for it in reviews if it.comments_count]
        lists = [await self._get(path, list[_Comment]) for path in paths]
        unresolved = (it for comments in lists for it in comments if it.resolver is None)
        return [it.shown("line", it.position or it.original_position) for it in unresolved]

    def _as_draft(self, title: str) -> dict[str, object]:
        return {"title": f"WIP: {title}"}


async def check_login(transport: Transport) -> None:
    """A token that may not read its own user is still a valid one."""
    answer = await transport.send("user")
    if answer.status != 403:
        decode(answer, _User)


def decode(answer: Answer, of: type[T]) -> T:
    _check(answer)
    try:
        return msgspec.json.decode(answer.body, type=of)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise forge_error(f"The answer is not one of a forge's API: {error}") from None


def _check(answer: Answer) -> None:
    if answer.status < 300:
        return
    try:
        refusal = msgspec.json.decode(answer.body, type=_Refusal)
    except (msgspec.DecodeError, UnicodeDecodeError):
        refusal = _Refusal()
    details = [it.get("message", "") if isinstance(it, dict) else it for it in refusal.errors or ()]
    said = " ".join(map(str, [refusal.message, *details])).strip()[:500]
    advice = " Check the login and its rights." if answer.status in (401, 403) else ""
    raise forge_error(
        f"The forge answered with HTTP {answer.status}: {said or 'no reason'}{advice}"
    )


def _page(number: int, **query: str) -> str:
    return urlencode({**query, "page": number, "per_page": PAGE_SIZE, "limit": PAGE_SIZE})


def _owner(repository: str) -> str:
    return repository.partition("/")[0]


def _name(user: _User | None) -> str:
    return user.login if user else "ghost"


def _link(url: str, forge: str = "") -> str:
    """Whoever reports a check chooses its link, so only one to a web page is kept."""
    if forge and url.startswith("/"):
        url = urlsplit(forge)._replace(path="").geturl() + url
    return url if url.startswith(("https://", "http://")) else ""
