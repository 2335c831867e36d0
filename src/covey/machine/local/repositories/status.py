"""Reading a checkout's state: what is uncommitted, and how it stands to its base and remotes."""

import hashlib
import os
import re
from typing import Literal

from msgspec import Struct

from covey.common.atomic import is_temporary
from covey.common.threads import in_thread
from covey.machine.interface.repositories import GitPlace, Remotes
from covey.machine.local.paths import spell
from covey.machine.local.worktrees import folders
from covey.machine.local.worktrees.checkout import Checkout, operation_under_way
from covey.protocol.methods.git import LISTED_FILES, GitFile, GitSource, GitStatus, PushTarget
from covey.protocol.worktrees import Worktree

Change = Literal["added", "modified", "deleted", "conflicted"]

_LOGIN = re.compile(r"(?<=^http://)[^/]*@|(?<=^https://)[^/]*@")


class Source(Struct, frozen=True):
    """A branch to update from."""

    remote: str
    """Empty for a local branch."""
    branch: str

    @property
    def name(self) -> str:
        return f"{self.remote}/{self.branch}" if self.remote else self.branch

    @property
    def ref(self) -> str:
        return f"refs/{'remotes' if self.remote else 'heads'}/{self.name}"


class Position(Struct, frozen=True):
    """Where a checkout's branch is, where it came from and where it goes."""

    checkout: Checkout
    branch: str
    head: str
    refs: frozenset[str]
    local_base: str
    """The branch that a worktree merges into. For any other checkout, `main` or its like."""
    base_remote: str
    remote_base: str
    push_remote: str
    push_branch: str

    @classmethod
    async def read(
        cls, checkout: Checkout, worktree: Worktree | None, push_to: str = "", base: str = ""
    ) -> "Position":
        branch, head = await checkout.branch(), await checkout.find("HEAD^{commit}") or ""
        listing = ("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
        lines = (await checkout.git(*listing)).text.split("\n")
        targets = {name: target for name, _, target in (line.partition(" ") for line in lines)}
        remotes = (await checkout.git("remote")).text.split()
        push_remote = _push_remote(checkout, branch, remotes)
        base_remote = "upstream" if "upstream" in remotes else push_remote

        prefix = f"refs/remotes/{base_remote}/"
        usual = [base, targets.get(f"{prefix}HEAD", "").removeprefix(prefix), "main", "master"]
        if worktree and worktree.merges_into:
            local_base = worktree.target_copy
        elif worktree:
            local_base = await (await folders.open_source(worktree)).branch()
            usual.insert(1, local_base)
        else:
            local_base = next((name for name in usual if f"refs/heads/{name}" in targets), "")
        remote_base = next((name for name in usual if prefix + name in targets), "")
        return cls(
            checkout,
            branch,
            head,
            frozenset(targets),
            local_base if worktree or not remote_base else "",
            base_remote,
            remote_base,
            push_remote,
            push_to or branch,
        )

    @classmethod
    async def of(cls, checkout: Checkout, at: GitPlace) -> "Position":
        return await cls.read(checkout, at.worktree, at.push_to, at.base)

    @property
    def pushed(self) -> Source:
        return Source(self.push_remote, self.push_branch)

    @property
    def sources(self) -> list[Source]:
        bases = [Source("", self.local_base), Source(self.base_remote, self.remote_base)]
        others = [
            it for it in dict.fromkeys([*bases, self.pushed]) if it != Source("", self.branch)
        ]
        return [it for it in others if self.head and it.ref in self.refs]

    async def push_target(self) -> PushTarget | None:
        if not (self.push_remote and self.branch and self.head):
            return None
        is_new = self.pushed.ref not in self.refs
        known = f"--remotes={self.push_remote}" if is_new else self.pushed.ref
        ahead = await self.checkout.git("rev-list", "--count", self.head, "--not", known, "--")
        url = await self.push_url()
        facts = os.fsencode("\0".join([self.head, url, self.push_branch]))
        return PushTarget(
            spell(self.push_remote),
            spell(without_login(url)),
            spell(self.push_branch),
            is_new,
            int(ahead.text),
            hashlib.sha256(facts).hexdigest()[:40],
        )

    async def push_url(self) -> str:
        """One on each line, if the remote has several."""
        query = ("remote", "get-url", "--push", "--all", "--", self.push_remote)
        return (await self.checkout.git(*query)).text

    async def remotes(self) -> Remotes:
        base_urls, push_urls = (
            await self._urls(self.base_remote),
            await self._urls(self.push_remote),
        )
        return Remotes(base_urls, push_urls, spell(self.branch), self.head, spell(self.remote_base))

    async def _urls(self, remote: str) -> list[str]:
        if not remote:
            return []
        rewritten = (await self.checkout.git("remote", "get-url", "--", remote)).text
        urls = (self.checkout.setting(f"remote.{remote}.url"), rewritten)
        return [spell(without_login(url)) for url in urls]


async def read_status(position: Position) -> GitStatus:
    checkout, head = position.checkout, position.head
    changes = await uncommitted(checkout)
    paths = sorted(changes, key=lambda path: (changes[path] != "conflicted", path))
    sources = []
    for source in position.sources:
        span = f"{head}...{source.ref}"
        counts = await checkout.git("rev-list", "--left-right", "--count", span, "--")
        sources.append(GitSource(spell(source.name), *map(int, counts.text.split())))
    messages = await messages_of(checkout, "-1", head) if head else []
    return GitStatus(
        root=spell(checkout.root),
        branch=spell(position.branch),
        head=head,
        subject="".join(messages).partition("\n")[0],
        operation=await in_thread(operation_under_way, checkout.root),
        files=[GitFile(spell(path), changes[path]) for path in paths[:LISTED_FILES]],
        file_count=len(paths),
        sources=sources,
        push=await position.push_target(),
    )


async def uncommitted(checkout: Checkout) -> dict[str, Change]:
    """By path as the file system has it. An untracked repository is left out."""
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "-uall")
    entries = (await checkout.git("status", *options)).fields
    return {
        path: _change(code)
        for code, path in ((entry[:2], entry[3:]) for entry in entries)
        if not (path.endswith("/") or (code == "??" and is_temporary(path)))
    }


async def messages_of(checkout: Checkout, *selection: str) -> list[str]:
    """Unlike `log`, this starts no program to verify a signature."""
    listing = await checkout.git("rev-list", "--format=%x00%B%x00", *selection, "--")
    return [text.strip() for text in listing.stdout.decode(errors="replace").split("\0")[1::2]]


def without_login(urls: str) -> str:
    return "\n".join(_LOGIN.sub("", url) for url in urls.split("\n"))


def _push_remote(checkout: Checkout, branch: str, remotes: list[str]) -> str:
    """The remote to push to. A branch that only tracks `upstream` goes to the person's fork."""
    chosen = map(checkout.setting, (f"branch.{branch}.pushremote", "remote.pushdefault"))
    tracked = checkout.setting(f"branch.{branch}.remote")
    names = [*chosen, "" if tracked == "upstream" else tracked, "origin", *remotes]
    return next((name for name in names if name in remotes), "")


def _change(code: str) -> Change:
    if "U" in code or code in ("AA", "DD"):
        return "conflicted"
    if "D" in code:
        return "deleted"
    return "added" if "A" in code or code == "??" else "modified"
