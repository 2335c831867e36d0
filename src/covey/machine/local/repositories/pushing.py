"""Fetching from a remote and pushing to one, with the person's own logins."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from covey.common.threads import in_thread
from covey.machine.local.git import GitError
from covey.machine.local.paths import real, spell
from covey.machine.local.repositories.hooks import Hooks
from covey.machine.local.repositories.status import Position, without_login
from covey.machine.local.worktrees.checkout import Confine
from covey.machine.local.worktrees.personal import PersonalGit
from covey.protocol.errors import conflict, invalid
from covey.protocol.methods.git import PushTarget

_ON_THE_NETWORK = re.compile(r"(?!file://)[^/]*:")


async def fetch(personal: PersonalGit, remote: str, theirs: str, ours: str) -> None:
    options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    await personal.reach_remote("fetch", *options, "--", remote, f"+{theirs}:{ours}")


async def push(
    personal: PersonalGit, hooks: Hooks, confine: Confine, position: Position, revision: str | None
) -> PushTarget:
    """It sends one commit to one branch, whatever refspecs the repository's settings name."""
    checkout, remote, head = position.checkout, position.push_remote, position.head
    if (target := await position.push_target()) is None:
        raise invalid("A push needs a remote, and a branch with a commit.")
    if revision not in (None, target.revision):
        cause = "The branch or its remote has changed since it was shown. Look at it again."
        raise conflict(cause, "repository", spell(checkout.root))

    url, theirs = await position.push_url(), f"refs/heads/{position.push_branch}"
    known = await checkout.find(position.pushed.ref) or "0" * len(head)
    update = f"refs/heads/{position.branch} {head} {theirs} {known}"
    await hooks.before_push(remote, without_login(url), update)
    if url != await position.push_url():
        raise GitError(f"Nothing was pushed, since a hook has changed the address of {remote}.")

    options = ["--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
    options += await _confined_receiver(url, checkout.root, confine)
    refspec = f"{head}:{theirs}"
    result = await personal.reach_remote("push", *options, "--", remote, refspec, ok=(0, 1))
    if "\t[rejected]" in result.text:
        cause = f"{spell(position.pushed.name)} has commits that this branch lacks. Update from it."
        await fetch(personal, remote, theirs, position.pushed.ref)
        raise conflict(cause, "repository", spell(checkout.root))
    if result.status:
        raise GitError(f"The remote refused the push:\n\n{result.stderr}\n{spell(result.text)}")
    # A clone of a single branch notes no other by itself.
    await checkout.git("update-ref", position.pushed.ref, head)
    if not checkout.setting(f"branch.{position.branch}.remote"):
        await checkout.git("config", f"branch.{position.branch}.remote", remote)
        await checkout.git("config", f"branch.{position.branch}.merge", theirs)
    return target


async def _confined_receiver(urls: str, root: Path, confine: Confine) -> list[str]:
    """A remote on this machine runs its hooks here, and an agent could have made that remote."""
    local = [url for url in urls.split("\n") if not _ON_THE_NETWORK.match(url)]
    if not local:
        return []
    if "\n" in urls:
        raise GitError("The remote has a folder among several addresses. Push to it yourself.")
    path = unquote(urls.removeprefix("file://")) if urls.startswith("file://") else urls
    folder = await in_thread(lambda: real(root / os.path.expanduser(path)))
    if not await in_thread(folder.is_dir):
        raise GitError(f"The remote's folder {spell(folder)} does not exist.")
    if launcher := await confine(folder):
        receiver = shlex.join([*launcher, "--", "git", "receive-pack"])
    else:
        receiver = f"git -c core.hooksPath={os.devnull} receive-pack"
    return [f'--receive-pack=env -i PATH="$PATH" HOME="$HOME" {receiver}']
