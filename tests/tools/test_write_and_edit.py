import asyncio
import codecs
import os
import signal
import stat
import sys

import pytest

from covey import Client
from covey.machine.local.files.files import Files
from covey.machine.secrets.masking import Masker
from covey.protocol.events import ToolResult
from covey.testing import Calls, Say, call
from tests.support import history
from tests.support.web import WebHost, create, wait_idle

DIE_BEFORE_RENAME = """
import os, signal, sys

def die(event, arguments):
    if event == "os.rename" and os.fsdecode(arguments[1]).endswith("/saved.txt"):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
"""


async def test_write_creates_a_file_and_its_folders(use_tool, project):
    result = await use_tool("write", path="a/b/hello.txt", content="hi\n")
    assert result.text == "Created a/b/hello.txt"
    assert result.change.diff == "--- /dev/null\n+++ a/b/hello.txt\n@@ -0,0 +1,1 @@\n+hi\n"
    await use_tool("write", path="a/b/hello.txt", content="again")
    assert {path.name: path.read_text() for path in project.glob("a/b/*")} == {"hello.txt": "again"}


@pytest.mark.skipif("config.option.worker", reason="There the worker saves, and not the host.")
def test_a_save_that_a_kill_cuts_short_leaves_no_file(cli, model, project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(DIE_BEFORE_RENAME)
    model.script(Calls(call("write", path="saved.txt", content="text")), "Done.")
    doomed = WebHost(cli, env={"PYTHONPATH": str(tmp_path)}).start()
    session_id = create(doomed, project, prompt="Go")
    assert doomed.process.wait(30) == -signal.SIGKILL
    assert [file.read_text() for file in project.iterdir()] == ["text"]

    assert wait_idle(WebHost(cli).start(), session_id)["lastOutcome"] == "completed"
    assert not list(project.iterdir())


async def test_a_file_that_was_never_read_is_not_overwritten(use_tool, project):
    (project / "a").write_text("one two")
    edited = await use_tool("edit", path="a", old_string="one", new_string="1")
    refused = await use_tool("write", path="a", content="mine")
    assert (edited.state, refused.state) == ("done", "failed")
    assert "Read it" in refused.text
    assert (project / "a").read_text() == "1 two"


async def test_only_an_exact_single_edit_is_made_unread(use_tool, project):
    (project / "a").write_text("\tx = y + y\n")
    every = {"path": "a", "old_string": "y", "new_string": "z", "replace_all": True}
    loose = {"path": "a", "old_string": "    x", "new_string": "    w"}
    for arguments in (every, loose):
        assert "Read a first" in (await use_tool("edit", **arguments)).text
    await use_tool("read", path="a")
    assert (await use_tool("edit", **every)).text == "Edited a in 2 places\n1|\tx = z + z"
    await use_tool("edit", **loose)
    assert (project / "a").read_text() == "\tw = z + z\n"


async def test_a_change_since_the_read_is_not_lost(use_tool, project):
    path = project / "a"
    path.write_text("one")
    await use_tool("read", path="a")
    status = path.stat()
    path.write_text("One")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    written = await use_tool("write", path="a", content="mine")
    edited = await use_tool("edit", path="a", old_string="ne", new_string="x")
    assert "changed since you read it" in written.text
    assert "changed since you read it" in edited.text
    assert path.read_text() == "One"


async def test_a_new_timestamp_alone_is_no_change(use_tool, project):
    (project / "a").write_text("one")
    await use_tool("read", path="a")
    os.utime(project / "a", (1, 1))
    assert (await use_tool("write", path="a", content="two")).state == "done"


async def test_what_was_read_is_remembered_across_a_restart(home, model, project):
    (project / "same").write_text("one")
    (project / "changed").write_text("one")
    model.script(Calls(call("read", path="same"), call("read", path="changed")), Say("read"))
    async with Client.embedded() as covey:
        session = await covey.create(cwd=str(project))
        await session.run("Read both.")
    (project / "changed").write_text("one more")
    model.script(
        Calls(
            call("write", path="same", content="two"),
            call("edit", path="changed", old_string="one", new_string="two"),
        ),
        Say("done"),
    )
    async with Client.embedded() as covey:
        await covey.session(session.id).run("Change both.")
        results = await history(covey, session.id, ToolResult)
    assert [result.state for result in results[2:]] == ["done", "failed"]


async def test_of_many_saves_at_once_only_one_wins(project):
    files = Files(project, project / "outputs", Masker())
    path = project / "a"
    path.write_bytes(b"old")
    saves = (files.save(path, b"%d" % number, expected=b"old") for number in range(8))
    outcomes = await asyncio.gather(*saves, return_exceptions=True)
    assert outcomes.count(None) == 1
    assert path.read_bytes() == b"%d" % outcomes.index(None)


async def test_a_legacy_file_keeps_its_bytes_and_refuses_what_it_may_not_hold(use_tool, project):
    (project / "a").write_bytes(b"first\nAcme\x99\n")
    await use_tool("read", path="a")
    await use_tool("edit", path="a", old_string="first", new_string="1st")
    edited = await use_tool("edit", path="a", old_string="1st", new_string="一")
    written = await use_tool("write", path="a", content="1st\nAcme\ufffd\n")
    assert "not UTF-8" in edited.text
    assert "not UTF-8" in written.text
    assert (project / "a").read_bytes() == b"1st\nAcme\x99\n"


async def test_a_windows_file_stays_one(use_tool, project):
    (project / "a").write_bytes(codecs.BOM_UTF8 + b"one\r\ntwo")
    result = await use_tool("edit", path="a", old_string="one\n", new_string="1\n1.5\n")
    assert (project / "a").read_bytes() == codecs.BOM_UTF8 + b"1\r\n1.5\r\ntwo"
    assert "\n-one\n+1\n+1.5\n two\n" in result.change.diff


async def test_a_miss_shows_the_nearest_text_with_its_whitespace(use_tool, project):
    (project / "a.go").write_text("package a\n\nfunc f() {\n\treturn 1 \n}\n")
    result = await use_tool("edit", path="a.go", old_string="f() {\n   return 1\n}", new_string="")
    assert result.state == "failed"
    assert result.text.endswith("\n3|func·f()·{\n4|→return·1·\n5|}")


async def test_several_edits_are_made_in_order_or_not_at_all(use_tool, project):
    (project / "a").write_text("one\n" + "\n" * 9 + "two\n")
    edits = [{"old_string": old, "new_string": new} for old, new in (("one", "1"), ("two", "2"))]
    failed = await use_tool("edit", path="a", edits=[*edits, edits[0]])
    assert failed.text.startswith("Edit 3 of 3 failed, so none was made.")
    done = await use_tool("edit", path="a", edits=edits)
    assert done.text == "Edited a in 2 places\n1|1\n2|\n3|\n4|\n…\n8|\n9|\n10|\n11|2"


async def test_an_ambiguous_edit_names_the_lines(use_tool, project):
    (project / "a").write_text("x\ny\nx\n")
    result = await use_tool("edit", path="a", old_string="x", new_string="z")
    assert "lines 1, 3" in result.text
    assert (project / "a").read_text() == "x\ny\nx\n"


async def test_an_edit_goes_through_a_symlink_and_keeps_the_mode(use_tool, project):
    target = project / "run.sh"
    target.write_text("old")
    target.chmod(0o750)
    (project / "link").symlink_to("run.sh")
    await use_tool("edit", path="link", old_string="old", new_string="new")
    assert (project / "link").is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o750)


async def test_hard_links_stay_one_file(use_tool, project):
    (project / "a").write_text("old text")
    (project / "b").hardlink_to(project / "a")
    await use_tool("edit", path="a", old_string="old", new_string="much longer")
    assert (project / "b").read_text() == "much longer text"
    await use_tool("edit", path="a", old_string="much longer ", new_string="")
    assert (project / "b").read_text() == "text"


@pytest.mark.skipif(sys.platform != "linux", reason="Python has xattrs on Linux only")
async def test_the_group_and_extended_attributes_are_kept(use_tool, project):
    path = project / "a"
    path.write_text("old")
    group = 1234 if os.geteuid() == 0 else max([os.getgid(), *os.getgroups()])
    try:
        os.chown(path, -1, group)
        os.setxattr(path, "user.tag", b"blue")
    except OSError:
        pytest.skip("this file system has no groups or extended attributes to set")
    await use_tool("edit", path="a", old_string="old", new_string="new")
    assert path.read_text() == "new"
    assert (path.stat().st_gid, os.getxattr(path, "user.tag")) == (group, b"blue")
