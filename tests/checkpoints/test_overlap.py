"""Sessions and people at work in one folder at once, cancels and crashes."""

import asyncio
import fcntl
import os
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Calls, Gate, Say, call
from tests.support import eventually

dies_with_the_host = pytest.mark.skipif(
    "config.option.worker", reason="A worker outlives its host, and finishes what it had begun."
)


def bash(command):
    return Calls(call("bash", command=command))


def until_released(command, scratch):
    return bash(f"{command}; until [ -e {scratch}/release ]; do sleep 0.01; done")


@contextmanager
def holding(folder):
    """Covey locks a folder to overwrite a file in it, so this stalls a restore there."""
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(descriptor)


async def test_what_others_change_while_the_model_thinks_is_not_the_sessions(
    covey, chat, chat_in, model, project
):
    thinking = Gate()
    model.script(bash("touch first"), Calls(thinking, call("bash", command="touch second")))
    await chat.session.prompt("go")
    await thinking.reached()
    (project / "person").touch()
    await (await chat_in(covey)).turn("touch other")
    model.script(Say("done"))
    thinking.release()
    await chat.session.wait_idle()

    await chat.go()
    assert sorted(path.name for path in project.iterdir()) == ["other", "person"]


async def test_what_is_saved_while_a_command_only_reads_is_not_the_sessions(
    chat, model, project, scratch
):
    os.mkfifo(scratch / "pipe")
    model.script(bash("touch first"), bash(f"cat {scratch}/pipe"), bash("touch last"), Say("done"))
    await chat.session.prompt("go")
    pipe = await asyncio.to_thread(os.open, scratch / "pipe", os.O_WRONLY)
    (project / "person").touch()
    os.close(pipe)
    await chat.session.wait_idle()

    await chat.go()
    assert [path.name for path in project.iterdir()] == ["person"]


async def test_what_another_process_changes_during_a_command_is_not_reverted(
    chat, chat_in, web, model, project, scratch
):
    model.script(until_released("touch mine", scratch))
    await chat.session.prompt("go")
    await eventually((project / "mine").exists)
    async with web.connect() as elsewhere:
        other = await chat_in(elsewhere)
        await other.turn(call("write", path="written", content="w"), "touch named $(echo a)b")
        model.script(Say("done"))
        (scratch / "release").touch()
        await chat.session.wait_idle()

        files = (await chat.changes()).files
        assert {file.path: file.shared for file in files} == {"mine": False, "ab": True}
        restored = await chat.go()
        assert [(each.path, each.cause) for each in restored.conflicts] == [("ab", "shared")]
        assert sorted(path.name for path in project.iterdir()) == ["ab", "named", "written"]
        assert [file.path for file in (await other.go()).files] == ["named", "written"]


async def test_quick_commands_in_a_large_folder_are_all_recorded(chat, shell, picture):
    shell("seq 600 | xargs touch; sleep 0.05")  # old enough for their stamps to be trusted
    before = picture()
    await chat.turn("echo in place > 3")
    assert await chat.changed() == {"3": "modified"}
    await chat.go()
    await chat.turn("echo a > 1", "rm 2", call("write", path="new", content="n"), "echo b >> new")
    assert await chat.changed() == {"1": "modified", "2": "deleted", "new": "added"}
    await chat.go()
    assert picture() == before


async def test_a_cancelled_command_is_checkpointed(chat, model, project, scratch):
    model.script(until_released("touch a", scratch))
    await chat.session.prompt("go")
    await eventually((project / "a").exists)
    await chat.session.cancel()
    await chat.session.wait_idle()
    assert (await chat.go()).warnings == []
    assert not (project / "a").exists()


@dies_with_the_host
async def test_a_command_that_a_crash_cut_is_undone_but_not_what_was_saved_afterwards(
    web, chat_in, model, project, scratch, shell, home
):
    shell("echo precious | tee b later")
    cut = until_released("echo clobbered | tee later b", scratch)
    model.script(bash("touch a"), cut, bash("touch c"), Say("done"))
    async with web.connect() as covey:
        chat = await chat_in(covey)
        await chat.session.prompt("go")
        await eventually(lambda: (project / "b").read_text() == "clobbered\n")
        (marker,) = home.path.glob("checkpoints/unfinished/*")
        await eventually(lambda: marker.stat().st_mtime > (project / "b").stat().st_ctime)
    await asyncio.to_thread(web.kill)
    await eventually(lambda: time.time() > marker.stat().st_mtime + 0.05)
    (project / "later").write_text("mine\n")
    await asyncio.to_thread(web.start)
    async with web.connect() as covey:
        chat = await chat_in(covey, chat.id)
        await chat.session.wait_idle()
        restored = await chat.go()
    assert [(each.path, each.cause) for each in restored.conflicts] == [("later", "shared")]
    assert restored.warnings == []
    assert {it.name: it.read_text() for it in project.iterdir()} == {
        "b": "precious\n",
        "later": "mine\n",
    }


async def test_a_new_turn_waits_for_a_restore(chat, model, project, shell):
    shell("mkdir z; echo old | tee a z/z")
    await chat.turn("echo new | tee a z/z")
    model.script(bash("cp z/z seen"), Say("done"))
    with holding(project / "z"):
        restoring = asyncio.create_task(chat.go())
        await eventually(lambda: (project / "a").read_text() == "old\n")
        await chat.session.prompt("go")
        with suppress(TimeoutError):
            await asyncio.wait_for(chat.session.wait_idle(), 0.3)
    await restoring
    await chat.session.wait_idle()
    assert (project / "seen").read_text() == "old\n"


@dies_with_the_host
async def test_a_restore_cut_short_is_visible_and_can_be_undone(
    web, chat_in, project, shell, picture
):
    shell("mkdir z; echo old | tee a z/z")
    async with web.connect() as covey:
        chat = await chat_in(covey)
        await chat.turn("echo new | tee a z/z")
        after = picture()
        with holding(project / "z"):
            restoring = asyncio.create_task(chat.go())
            await eventually(lambda: (project / "a").read_text() == "old\n")
            restoring.cancel()
            with suppress(asyncio.CancelledError, CoveyError):
                await restoring
            await asyncio.to_thread(web.restart)
    async with web.connect() as covey:
        chat = await chat_in(covey, chat.id)
        assert (await chat.changes()).last_restore.interrupted
        assert [file.path for file in (await chat.undo()).files] == ["a"]
    assert picture() == after


async def test_a_move_killed_before_its_restore_says_so_and_the_next_turn_finishes_it(
    web, chat_in, home, project
):
    async with web.connect() as covey:
        chat = await chat_in(covey)
        end = await chat.turn("touch a")
        (ledger,) = home.path.glob("checkpoints/sessions/*/*/ledger")
        ledger.rename(kept := ledger.with_name("kept"))
        os.mkfifo(ledger)  # reading it stalls the restore before it has a plan
        restoring = asyncio.create_task(chat.go())
        writer = await asyncio.to_thread(os.open, ledger, os.O_WRONLY)
        with pytest.raises(CoveyError, match="being put back already"):
            await chat.go(end)
        restoring.cancel()
        with suppress(asyncio.CancelledError, CoveyError):
            await restoring
        await asyncio.to_thread(web.restart)
        os.close(writer)
        kept.replace(ledger)
    async with web.connect() as covey:
        chat = await chat_in(covey, chat.id)
        assert "/restore" in (await covey.call(SessionCommand(chat.id, "changes"))).text
        await chat.turn("ls > seen")
    assert (project / "seen").read_text() == "seen\n"


async def test_a_folder_that_hangs_during_recovery_delays_no_other(
    chat, covey, home, scratch, monkeypatch, request
):
    if request.config.option.worker:
        pytest.skip("The hang is patched into this process.")
    (hung := scratch / "hung").mkdir()
    crashed = await covey.create(cwd=str(hung))
    marker = home.path / f"checkpoints/unfinished/nobody+{crashed.id}+{'0' * 16}"
    marker.parent.mkdir(parents=True)
    marker.touch()
    reached, released, isdir = threading.Event(), threading.Event(), os.path.isdir

    def hang(path):
        if path == hung:
            reached.set()
            released.wait()
        return isdir(path)

    monkeypatch.setattr(os.path, "isdir", hang)
    try:
        await chat.turn("touch a")
        assert await chat.changed() == {"a": "added"}
        await eventually(reached.is_set)
    finally:
        released.set()
    await eventually(lambda: not any(marker.parent.iterdir()))
