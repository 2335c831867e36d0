"""Real repositories, as a person would handle them."""

import subprocess
from pathlib import Path

from covey.protocol.methods.worktrees import WorktreeChanges

LINES = "".join(f"line {number}\n" for number in range(20))


def git(folder, *arguments):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Change files")


def every_byte(checkout):
    """All of a checkout and its git directory, but for objects that no branch leads to."""
    files = (path for path in checkout.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if "objects" not in path.parts}


async def in_worktree(covey, folder, **options):
    """A session that has had a turn, and its folder."""
    session = await covey.create(folder, worktree=True, **options)
    reply = await session.run("idler")
    assert reply.outcome == "completed", reply
    return session, Path((await session.summary()).cwd)


async def changed(covey, session):
    return {
        file.path: file.change for file in (await covey.call(WorktreeChanges(session.id))).files
    }
