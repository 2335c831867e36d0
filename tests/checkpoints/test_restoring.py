"""Putting the files as they were on another branch."""

import pytest

from covey.protocol.checkpoints import FileRestore
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionHistory
from covey.protocol.methods.tree import SessionBranch, SessionFork, SessionRetry
from covey.testing import Calls, Say, call


def causes(restored):
    return {conflict.path: conflict.cause for conflict in restored.conflicts}


async def test_every_byte_comes_back_and_the_repository_is_untouched(chat, shell, picture):
    shell(r"""
        git init -q; git config core.autocrlf true; git config filter.x.clean 'touch ran; cat'
        git config core.fsmonitor 'touch ran'; echo '* text eol=lf filter=x ident' > .gitattributes
        echo '*.log' > .gitignore; printf '\xef\xbb\xbfa\r\n$Id$\r\n' > crlf
        echo s > private; chmod 600 private; echo x > tool; chmod 755 tool; ln -s crlf link
        echo 1 > 'été 日本'; echo 2 > $'caf\xe9'; echo 3 > $'new\nline'
        echo r > fixed; chmod 444 fixed
        mkdir -p folder/deep empty; echo d > folder/deep/file; echo f > file
        git init -q nested; echo n > nested/inner
    """)
    before = picture()
    end = await chat.turn(r"""
        echo b >> crlf; rm -f private fixed été* caf* new*; chmod 644 tool; ln -sfn tool link
        rm -r folder file; echo now a file > folder; mkdir -p file/deep; echo x > file/deep/x
        echo m >> nested/inner; echo y > empty/y
    """)
    after = picture()
    assert (await chat.changed())["caf\\xe9"] == "deleted"

    preview = await chat.preview()
    assert picture() == after
    assert await chat.go() == preview
    assert (preview.conflicts, picture()) == ([], before)
    await chat.go(end)
    assert picture() == after


async def test_flipping_between_siblings_carries_the_files(chat, project):
    base = await chat.turn("echo base > a")
    left = await chat.turn("echo left > a; touch left")
    await chat.go(base)
    await chat.turn("echo right > a; touch right")
    assert (await chat.go(left)).files == [
        FileRestore("a", "overwrite"),
        FileRestore("left", "create"),
        FileRestore("right", "delete"),
    ]
    assert (project / "a").read_text() == "left\n"


async def test_a_retry_starts_from_the_files_as_they_were(covey, chat, model, project):
    await chat.turn("echo first >> a")
    model.script(Calls(call("bash", command="echo second >> a")), Say("done"))
    await covey.call(SessionRetry(chat.id, restore_files=True))
    await chat.session.wait_idle()
    assert (project / "a").read_text() == "second\n"


async def test_a_move_into_a_turn_keeps_the_calls_before_it(covey, chat, project):
    await chat.turn("echo 1 > a", "echo 2 > a")
    events = (await covey.call(SessionHistory(chat.id))).events
    await chat.go(next(event.seq for event in events if event.type == "tool/result"))
    assert (project / "a").read_text() == "1\n"


async def test_files_left_by_a_move_without_restoring_are_still_the_sessions(covey, chat, project):
    first = await chat.turn("echo 1 > a", "echo 2 > a")
    await covey.call(SessionBranch(chat.id, 1))
    await chat.turn("echo 3 > a")
    assert (await chat.go(first)).conflicts == []
    assert (project / "a").read_text() == "2\n"


async def test_ignored_data_is_never_deleted_when_the_rule_comes_or_goes(chat, project, shell):
    shell("mkdir data cache; echo rows > data/set; echo c > cache/c; echo cache/ > .gitignore")
    await chat.turn("echo data/ > .gitignore")
    assert await chat.changed() == {".gitignore": "modified"}
    assert (await chat.go()).files == [FileRestore(".gitignore", "overwrite")]
    assert (project / "data/set").exists()
    assert (project / "cache/c").exists()


async def test_an_ignored_file_that_a_tool_edited_comes_back(chat, shell, picture):
    shell("printf 'local*\\n' > .gitignore; printf 'x=1\\r\\n' > local.ini")
    before = picture()
    await chat.turn(
        call("read", path="local.ini"),
        call("write", path="local.ini", content="x=2\n"),
        call("write", path="local/deep/new", content="new"),
    )
    assert await chat.changed() == {"local.ini": "modified", "local/deep/new": "added"}
    await chat.go()
    assert picture() == before


async def test_a_file_too_large_to_keep_is_never_taken_for_a_new_one(home, chat, project):
    home.configure(checkpoints={"max_file_bytes": 10})
    (project / "big").write_text("x" * 100)
    await chat.turn("echo small > big; seq 100 > new")
    assert [file.omitted for file in (await chat.changes()).files] == ["too-large"] * 2
    assert causes(await chat.go()) == {"big": "not-captured", "new": "not-captured"}
    assert sorted(path.name for path in project.iterdir()) == ["big", "new"]


async def test_a_damaged_copy_is_not_written(chat, home, project):
    (project / "a").write_text("old")
    await chat.turn("echo new > a")
    for blob in home.path.glob("checkpoints/sessions/*/*/objects/*/*"):
        blob.write_bytes(b"")
    assert causes(await chat.go()) == {"a": "not-captured"}
    assert (project / "a").read_text() == "new\n"


async def test_what_the_person_changed_since_or_between_turns_stays(chat, project):
    await chat.turn("echo 1 | tee since between free")
    (project / "between").write_text("mine\n")
    await chat.turn("echo 2 >> between")
    (project / "since").write_text("mine\n")
    restored = await chat.go()
    assert causes(restored) == {"between": "changed-since", "since": "changed-since"}
    assert restored.files == [FileRestore("free", "delete")]
    assert (project / "between").read_text() == "mine\n2\n"


async def test_nothing_is_written_through_a_link(chat, project, scratch, shell):
    shell("mkdir folder; echo a > folder/a")
    await chat.turn("rm -r folder")
    (scratch / "elsewhere").mkdir()
    (project / "folder").symlink_to(scratch / "elsewhere")
    assert causes(await chat.go()) == {"folder/a": "changed-since"}
    assert list((scratch / "elsewhere").iterdir()) == []


async def test_a_restore_is_undone_and_so_is_the_undo(chat, project, picture):
    with pytest.raises(CoveyError, match="no restore to undo"):
        await chat.undo()
    (project / "a").write_text("old")
    before = picture()
    await chat.turn("echo new > a; mkdir d; touch d/b")
    after = picture()
    await chat.go()
    await chat.undo()
    assert picture() == after
    assert (await chat.changes()).last_restore.undo
    await chat.undo()
    assert picture() == before

    (project / "a").write_text("mine")
    assert causes(await chat.undo()) == {"a": "changed-since"}


async def test_what_was_moved_in_from_outside_is_deleted_only_if_included(
    chat, project, scratch, shell
):
    shell(f"""
        echo rows > {scratch}/set; echo key > .env; echo .env > .gitignore
        touch -d yesterday {scratch}/set .env
    """)
    await chat.turn(f"mv {scratch}/set set; mv .env secret", "mv set again")
    restored = await chat.go()
    assert causes(restored) == {"again": "not-captured"}
    assert restored.files == [FileRestore(".env", "create"), FileRestore("secret", "delete")]
    assert (project / "again").read_text() == "rows\n"
    assert await chat.command("restore again") == "deleted again"


async def test_a_fork_leaves_what_its_origin_did_later_in_the_turn(covey, chat, chat_in, project):
    await chat.turn("echo 1 | tee a b", "echo 2 | tee a later")
    events = (await covey.call(SessionHistory(chat.id))).events
    second_call = [event.seq for event in events if event.type == "assistant/message"][1]
    fork = await chat_in(covey, (await covey.call(SessionFork(chat.id, second_call))).session_id)
    restored = await fork.go()
    assert restored.files == [FileRestore("b", "delete")]
    assert causes(restored) == {"a": "changed-since"}


async def test_a_folder_that_is_gone_is_not_made_again(chat, project):
    end = await chat.turn("touch a")
    await chat.go()
    project.rmdir()
    assert "is gone" in (await chat.go(end)).warnings[0]
    assert not project.exists()
