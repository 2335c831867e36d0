"""What a comparison of two snapshots alone would lose, or fail to tell."""

import asyncio
import sys

from covey.protocol.checkpoints import FileRestore
from covey.testing import call
from tests.support import eventually
from tests.worktrees.repositories import commit, git

LARGE = b"x" * 5_000_001


async def test_large_files_that_a_program_deletes_come_back(covey, chat_in, project, sandboxed):
    chat = await chat_in(covey, (await covey.create(project, mode="auto")).id)
    (project / "data").mkdir()
    (project / ".gitignore").write_text("data/\n")
    files = {project / "video": LARGE, project / "data/set": LARGE + b"y"}
    for file, content in files.items():
        file.write_bytes(content)
    (project / "tidy.py").write_text("import os, shutil\nos.remove('video')\nshutil.rmtree('data')")
    await chat.turn(f"{sys.executable} -IS tidy.py")
    assert not any(file.exists() for file in files)
    assert (await chat.go(include=["."])).conflicts == []
    assert all(file.read_bytes() == content for file, content in files.items())


async def test_a_save_to_the_file_that_a_command_changes_is_not_taken(chat, project):
    for name in ("both", "its"):
        (project / name).write_text("one\n")
    waits = "sleep 1; touch ready; until [ -e go ]; do sleep 0.02; done"
    turn = asyncio.create_task(chat.turn(f"sed -i s/one/two/ both its; {waits}"))
    await eventually((project / "ready").exists)
    (project / "both").write_text("two\nmine\n")
    (project / "go").touch()
    await turn
    restored = await chat.go()
    assert FileRestore("its", "overwrite") in restored.files
    assert ("both", "shared") in [(each.path, each.cause) for each in restored.conflicts]
    assert (project / "both").read_text() == "two\nmine\n"


async def test_a_restore_says_that_commits_stay(chat, project):
    git(project, "init", "-b", "main")
    commit(project, {"a": "1"})
    first = git(project, "rev-parse", "HEAD")
    edited = await chat.turn("echo 2 > a")
    assert (await chat.preview()).warnings == []
    await chat.turn("git -c user.name=A -c user.email=a@b commit -qam two")
    (warning,) = (await chat.preview(edited)).warnings
    assert f"HEAD moved from {first[:10]}" in warning


async def test_large_files_that_a_file_tool_replaces_come_back(covey, chat_in, project):
    chat = await chat_in(covey, (await covey.create(project, mode="auto")).id)
    content = (b"x" * 999 + b"\n") * 5_001
    for name in ("deleted", "replaced"):
        (project / name).write_bytes(content)
    await chat.turn(
        call("read", path="deleted", limit=1),
        call("read", path="replaced", limit=1),
        call("apply_patch", input="*** Begin Patch\n*** Delete File: deleted\n*** End Patch"),
        call("write", path="replaced", content="small"),
    )
    assert await chat.changed() == {"deleted": "deleted", "replaced": "modified"}
    assert (await chat.go()).conflicts == []
    assert (project / "deleted").read_bytes() == (project / "replaced").read_bytes() == content
