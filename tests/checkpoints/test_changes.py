"""What a turn and a session are shown to have changed."""

import os
import shutil
import subprocess

import pytest

from covey.protocol.checkpoints import ChangedFile
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning
from covey.protocol.methods.sessions import SessionCommand, SessionDelete
from covey.protocol.methods.tree import SessionFork
from covey.testing import call
from tests.support import history


async def test_commands_and_file_tools_are_listed_by_turn_and_together(chat, project):
    (project / "old").write_text("one\ntwo\n")
    await chat.turn(call("write", path="a.txt", content="1\n2\n"), "rm old; printf '\\0' > bin")
    await chat.turn("echo 3 >> a.txt; rm bin")

    changes = await chat.changes()
    assert changes.files == [ChangedFile("a.txt", "added", 3), ChangedFile("old", "deleted", 0, 2)]
    assert changes.warnings == []
    first, second = changes.turns
    assert ChangedFile("bin", "added", omitted="binary") in (await chat.changes(first)).files
    assert await chat.changed(second) == {"a.txt": "modified", "bin": "deleted"}
    diff = await chat.diff("a.txt", second)
    assert diff.diff == "--- a.txt\n+++ a.txt\n@@ -1,2 +1,3 @@\n 1\n 2\n+3\n"


async def test_a_long_diff_is_cut_and_its_counts_are_not(chat):
    await chat.turn("seq 100000 > numbers")
    diff = await chat.diff("numbers")
    assert diff.truncated
    assert len(diff.diff) < 201_000
    assert diff.file.added == 100_000


async def test_what_does_not_exist_is_named(chat):
    for request in (chat.changes(99), chat.changes(1), chat.diff("x"), chat.preview(10**30)):
        with pytest.raises(CoveyError) as refusal:
            await request
        assert refusal.value.code == "not-found"


async def test_a_turn_that_only_reads_stores_nothing(chat, project, home):
    (project / "a").write_text("a")
    await chat.turn(call("read", path="a"))
    assert not (home.path / "checkpoints").exists()


async def test_commands_that_only_read_copy_nothing_and_leave_no_gap(chat, project, home):
    (project / "a").write_text("a")
    await chat.turn("ls -l; cat a | wc -c", "cd . && grep -rn a . 2>/dev/null")
    assert not (home.path / "checkpoints/folders").exists()
    assert (await chat.changes()).warnings == []


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        "cat a 2>/dev/null | tee b",
        "sort -o b a",
        "sort *",
        "for option in -ob; do sort $option a; done",
        "echo $(cp a b)",
        "cat <<E\n`cp a b`\nE",
        "ls() { cp a b; }; ls",
        "find a -exec cp a b ';'",
        "sed -n 'w b' a",
    ],
)
async def test_a_command_that_only_seems_to_read_is_recorded(chat, project, command):
    (project / "a").write_text("a")
    (project / "-ob").touch()
    await chat.turn(command)
    assert await chat.changed() == {"b": "added"}


async def test_what_a_job_changes_while_a_command_waits_for_it_is_recorded(chat, scratch):
    os.mkfifo(scratch / "pipe")
    job = call("bash", command=f"{{ touch a; }} > {scratch}/pipe", background=True)
    await chat.turn(job, f"cat {scratch}/pipe")
    assert await chat.changed() == {"a": "added"}


async def test_checkpoints_can_be_turned_off(home, chat, project):
    home.configure(checkpoints={"enabled": False})
    await chat.turn("touch a")
    assert not (home.path / "checkpoints").exists()
    assert "checkpoints were off" in (await chat.go()).warnings[0]
    assert (project / "a").exists()


async def test_a_huge_folder_is_skipped_and_said_so_once(home, covey, chat, shell):
    home.configure(checkpoints={"max_files": 3})
    shell("touch 1 2 3 4")
    await chat.turn("touch a", "touch b")
    await chat.turn("touch c", call("write", path="d", content="d"))

    (warning,) = await history(covey, chat.id, StepWarning)
    assert "over 3 files" in warning.text
    assert (await chat.changes()).warnings == [warning.text]
    assert await chat.changed() == {"d": "added"}


async def test_the_home_directory_is_skipped(covey, chat_in, environment):
    chat = await chat_in(covey, cwd=environment["HOME"])
    await chat.turn("touch a")
    assert "home directory" in (await chat.changes()).warnings[0]


async def test_credentials_are_never_captured(covey, chat, project, environment, home, scratch):
    (project / "keys").mkdir()
    (project / "keys/id").write_text("secret")
    (scratch / "user/.ssh").symlink_to(project / "keys")
    await chat.turn("echo more >> keys/id; echo plain > a")

    assert await chat.changed() == {"a": "added"}
    (cache,) = (home.path / "checkpoints/folders").iterdir()
    (cache / "refs").mkdir()
    (cache / "HEAD").write_text("ref: refs/heads/main\n")
    everything = ["git", "--git-dir", cache, "cat-file", "--batch-all-objects", "--batch"]
    stored = subprocess.check_output(everything)
    assert b"plain" in stored
    assert b"secret" not in stored


async def test_the_rules_above_a_subfolder_count_unless_they_ignore_it(
    covey, chat_in, project, shell
):
    shell("git init -q; mkdir app tmp; printf '*.log\\ntmp/\\n' > .gitignore")
    shell("echo local >> .git/info/exclude")
    for folder, expected in {"app": {":a"}, "tmp": {":a", "b.log", "local"}}.items():
        chat = await chat_in(covey, cwd=project / folder)
        await chat.turn("touch :a b.log local")
        files = (await chat.changes()).files
        assert len(files) == 3
        assert {file.path for file in files if file.omitted != "ignored"} == expected


@pytest.fixture
def programs(scratch, environment):
    """A folder at the front of the PATH. Ask for it before the host, whose worker inherits that."""
    environment["PATH"] = f"{scratch / 'bin'}{os.pathsep}{environment['PATH']}"
    return scratch / "bin"


async def test_a_failed_snapshot_is_said_and_never_restored(programs, chat, project):
    (project / ".gitignore").write_text("*.log\n")
    (project / "kept").write_text("mine")
    broken = programs / "git"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho out of order >&2; exit 128\n")
    broken.chmod(0o755)
    await chat.turn("echo new > new")
    shutil.rmtree(broken.parent)

    (warning,) = await history(chat.covey, chat.id, StepWarning)
    assert "out of order" in warning.text
    restored = await chat.go()
    assert (restored.files, restored.warnings) == ([], [warning.text])
    assert (project / "kept").read_text() == "mine"


async def test_a_torn_ledger_reads_as_unknown_and_spoils_no_later_turn(chat, home):
    await chat.turn("touch a")
    (ledger,) = home.path.glob("checkpoints/sessions/*/*/ledger")
    ledger.write_bytes(ledger.read_bytes()[:20])
    await chat.turn("touch b")
    assert await chat.changed() == {"b": "added"}
    assert "unknown" in (await chat.changes()).warnings[0]


async def test_a_failed_write_is_shown_and_the_turn_goes_on(chat, home, project):
    (home.path / "checkpoints").write_text("in the way")
    await chat.turn("touch a")
    assert (project / "a").exists()
    assert "A checkpoint failed" in (await history(chat.covey, chat.id, StepWarning))[0].text
    assert "unknown" in (await chat.changes()).warnings[0]


async def test_storage_goes_with_the_last_session_that_needs_it(
    covey, chat, chat_in, home, project
):
    (project / "a").write_text("first")
    await chat.turn("echo second > a")
    fork = await chat_in(covey, (await covey.call(SessionFork(chat.id))).session_id)
    await chat.turn("echo third > b")
    await covey.call(SessionDelete(chat.id))
    assert len(list(home.path.glob("checkpoints/sessions/*/*"))) == 1

    await fork.go()
    assert (project / "a").read_text() == "first"
    await covey.call(SessionDelete(fork.id))
    assert [path for path in home.path.glob("checkpoints/**/*") if path.is_file()] == []


async def test_deleting_a_neighbour_loses_nothing(covey, chat, chat_in, shell, picture):
    shell("for n in $(seq 60); do echo $n > $n; done")
    other = await chat_in(covey)
    await other.turn("echo theirs > theirs")
    await chat.turn("env true")
    await covey.call(SessionDelete(other.id))
    before = picture()
    await chat.turn("rm *")
    await chat.go()
    assert picture() == before


async def test_the_slash_commands(covey, chat):
    async def command(name, args=""):
        return (await covey.call(SessionCommand(chat.id, name, args))).text

    assert await command("changes") == "No changes to files are recorded."
    await chat.turn("echo a > a")
    await chat.turn("echo b > 'b c'")
    assert await command("changes") == "added a (+1 -0)\nadded b c (+1 -0)"
    assert await command("changes", "--last") == "added b c (+1 -0)"
    assert (await command("changes", "b c")).endswith("+b\n")
    await chat.go()
    assert await command("undo-restore") == "created a\ncreated b c"
