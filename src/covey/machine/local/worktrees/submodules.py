"""The commits of the repositories inside a worktree, which would go with its folder."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.local.sandbox.repository import Repository, submodule_directories
from covey.machine.local.worktrees.checkout import Checkout, find_repository_at
from covey.machine.local.worktrees.contents import Inner

UNPUSHED = ("--all", "--not", "--remotes")


class Handover(Struct, frozen=True):
    """A commit that a merge records for a submodule, and that the checkout's clone of it lacks."""

    commit: str
    giver: Checkout
    taker: Checkout

    async def apply(self) -> None:
        """Copy it, under a ref that keeps it. It starts no transport, as a fetch would."""
        objects = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(self.giver.repository.common)}
        reading_both = replace(self.taker, environment=self.taker.environment | objects)
        known = (await self.taker.git("rev-parse", "--all")).text.split()
        revisions = "\n".join([self.commit, "--not", *known, ""]).encode()
        pack = self.taker.repository.common / "objects/pack/pack"
        await reading_both.git("pack-objects", "-q", "--non-empty", "--revs", pack, stdin=revisions)
        await self.taker.git("update-ref", f"refs/covey/merged/{self.commit[:12]}", self.commit)


async def open_clone(source: Checkout, path: str) -> Checkout | None:
    """The checkout's own clone of a submodule, if it is initialised there."""
    repository = await in_thread(find_repository_at, source.root / path)
    return await Checkout.open(source.root / path, None, repository) if repository else None


async def with_own_commits(
    own: Checkout, inner: list[Inner], source: Checkout
) -> dict[str, Checkout]:
    """By path, the repositories with commits that neither their remotes nor the checkout have."""
    repositories = {each.path: each.checkout for each in inner if each.checkout}
    in_use = {checkout.repository.own for checkout in repositories.values()}
    modules = own.repository.own / "modules"
    for folder in await in_thread(lambda: list(submodule_directories(modules))):
        if folder not in in_use:  # as after `git submodule deinit`
            left = await Checkout.open(own.root, None, Repository(folder, folder, folder))
            repositories.setdefault(str(folder.relative_to(modules)), left)

    found = {}
    for path, checkout in repositories.items():
        if unpushed := (await checkout.git("rev-list", *UNPUSHED)).stdout:
            other = await open_clone(source, path)
            answer = other and await other.git("cat-file", "--batch-check", stdin=unpushed)
            if not answer or b" missing" in answer.stdout:
                found[path] = checkout
    return found


async def can_be_fetched(source: Checkout, result: str, inner: Inner, commit: str) -> bool:
    """Whether `git submodule update --init` would find the commit after the merge."""
    assert inner.checkout
    if (await inner.checkout.git("rev-list", "-1", commit, "--not", "--remotes")).text:
        return False
    options = ("-z", "--blob", f"{result}:.gitmodules", "--get-regexp", r"\.path$")
    listed = await source.git("config", *options, ok=range(129))
    paths = [entry.partition("\n")[2] for entry in listed.fields]
    return any(Path(inner.path).is_relative_to(path) for path in paths)


def _quoted(git_directory: Path) -> str:
    """Its `objects` folder, quoted for a list whose entries are separated by colons."""
    text = str(git_directory / "objects").replace("\\", "\\\\").replace('"', '\\"')
    return f'"{text}"'
