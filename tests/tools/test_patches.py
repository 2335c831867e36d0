"""`apply_patch`, as a tool and inside `bash`."""

import codecs
import fcntl
import os
import stat

import pytest

from covey.machine.errors import FileError
from covey.machine.local.files.patching import apply_hunks
from covey.machine.local.files.saving import Save, save_all
from covey.machine.patches import parse
from covey.machine.secrets.masking import Masker
from covey.protocol.methods.tree import SessionBranch
from covey.testing import Calls, Say, call
from tests.support.waiting import until
from tests.support.web import WebHost, create, wait_idle


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def patched(data, hunks):
    [file] = parse(patch("*** Update File: a", hunks))
    return apply_hunks(data, file.hunks, Masker()).data


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (b"a\nb\n", "@@\n a\n-b\n+c", b"a\nc\n"),
        (b"a\r\nb", " a\n-b\n+c\n+d", b"a\r\nc\r\nd"),
        (b"a\rb\r", "-a\n+c", b"c\rb\r"),
        (b"a\nb", "@@\n+c", b"a\nb\nc"),
        (b"", "@@\n+a", b"a\n"),
        (b"a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n\n", b"a\n\nc\n"),
        (codecs.BOM_UTF8 + b"a\r\n", "-a\n+b", codecs.BOM_UTF8 + b"b\r\n"),
        ("a\r\nb\r\n".encode("utf-16"), " a\n+é", "a\r\né\r\nb\r\n".encode("utf-16")),
        (b"caf\xe9 \nb\n", " caf\ufffd\n-b\n+c", b"caf\xe9 \nc\n"),
        ("it\u2019s\nb\n".encode(), " it's\n-b\n+c", "it\u2019s\nc\n".encode()),
        (b"def f():\n x\ndef g():\n x\n", "@@ def g\n- x\n+ y", b"def f():\n x\ndef g():\n y\n"),
        (b"f\na\nb\n", "@@ f\n-a\n+1\n@@ f\n-b\n+2", b"f\n1\n2\n"),
        (b"f\na\n", "@@ f\n+new", b"f\nnew\na\n"),
        (b"x\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", b"1\n2\n"),
        (b"x\nx\n", "-x\n+y\n*** End of File", b"x\ny\n"),
    ],
)
def test_hunks_keep_every_other_byte(before, hunks, after):
    assert patched(before, hunks) == after


@pytest.mark.parametrize(
    ("hunks", "cause"),
    [
        ("-x\n+z", "more than one place"),
        ("-y\n+1\n@@\n-w\n+2", "file's order"),
        ("@@ nowhere\n-y", "after @@"),
        ("-  y", "3|y"),
    ],
)
def test_a_hunk_in_doubt_is_refused(hunks, cause):
    with pytest.raises(FileError) as refusal:
        patched(b"w\nx\ny\nx\n", hunks)
    assert cause in str(refusal.value)


async def test_a_patch_changes_many_files_and_a_rewind_undoes_it(covey, session, use_tool, project):
    for name in ("kept", "gone", "old.sh"):
        (project / name).write_text("one\ntwo\n")
    (project / "old.sh").chmod(0o755)
    before = contents(project)
    text = patch(
        "*** Add File: new/a\n+hello",
        "*** Update File: kept\n one\n-two\n+2",
        "*** Delete File: gone",
        "*** Update File: old.sh\n*** Move to: bin/new.sh\n-one\n+1",
    )
    result = await use_tool("apply_patch", input=text)
    assert result.text == (
        "Created new/a\nEdited kept\n1|one\n2|2\nDeleted gone\n"
        "Moved old.sh to bin/new.sh\n1|1\n2|two"
    )
    assert [change.path for change in result.changes] == ["new/a", "kept", "gone", "bin/new.sh"]
    assert contents(project) == {
        "new/a": b"hello\n",
        "kept": b"one\n2\n",
        "bin/new.sh": b"1\ntwo\n",
    }
    assert stat.S_IMODE((project / "bin/new.sh").stat().st_mode) == 0o755
    await covey.call(SessionBranch(session.id, 1, restore_files=True))
    assert contents(project) == before


async def test_a_patch_with_one_bad_part_changes_nothing(home, use_tools, project):
    (home.path / "rules.toml").write_text('deny = ["edit(locked)"]')
    for name in ("a", "unread", "locked"):
        (project / name).write_text("one\n")
    (project / "link").symlink_to("unread")
    before = contents(project)
    causes = {
        "*** Update File: unread\n-two\n+2": "is not in the file",
        "*** Update File: missing\n-one": "does not exist",
        "*** Add File: unread\n+mine": "Read it before",
        "*** Update File: a\n*** Move to: unread": "Read it before",
        "*** Delete File: link": "is a link",
        "*** Delete File: locked": "edit(locked)",
        "*** Update File: locked\n*** Move to: free": "edit(locked)",
        "Some words": "does not belong",
    }
    texts = [patch("*** Update File: a\n-one\n+1", part) for part in causes]
    results = await use_tools(
        *(call("apply_patch", input=text) for text in texts),
        *(call("bash", command=f"apply_patch <<'EOF'\n{text}\nEOF\ntouch ran") for text in texts),
    )
    for result, cause in zip(results, [*causes.values()] * 2, strict=True):
        assert result.state != "done"
        assert cause in result.text
    assert contents(project) == before


def test_a_save_that_fails_takes_back_those_before_it(project):
    (project / "a").write_bytes(b"old")
    saves = [Save(project / "a", b"new", b"old"), Save(project / "b", b"new", None)]
    with pytest.raises(FileError, match="changed meanwhile"):
        save_all([*saves, Save(project / "c", b"new", b"old")])
    assert contents(project) == {"a": b"old"}


@pytest.mark.skipif("config.option.worker", reason="A worker outlives its host, and patches on.")
@pytest.mark.parametrize("is_built_on", [False, True])
def test_half_a_patch_is_taken_back_after_a_kill(is_built_on, cli, model, project):
    (project / "sub").mkdir()
    (project / "a").write_text("old\n")
    files = ["*** Update File: a", "-old", "+new", "*** Add File: b", "+b", "*** Add File: sub/c"]
    model.script(Calls(call("apply_patch", input=patch(*files, "+c"))), "Done.")
    web = WebHost(cli).start()
    held = os.open(project / "sub", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)  # The last save waits for this.
    session_id = create(web, project, prompt="Go")
    until((project / "b").exists)

    web.kill()
    os.close(held)
    if is_built_on:
        (project / "b").write_text("mine\n")
    web.start()

    assert wait_idle(web, session_id)["lastOutcome"] == "completed"
    left = {"a": b"new\n", "b": b"mine\n"} if is_built_on else {"a": b"old\n"}
    assert contents(project) == left


async def test_a_patch_in_a_command_is_an_edit(use_tools, project):
    (project / "sub").mkdir()

    def adding(name):
        return patch(f"*** Add File: {name}", "+$HOME")

    *alone, followed, late = await use_tools(
        call("bash", command=f"cd sub && apply_patch <<EOF\n{adding('a')}\nEOF\n"),
        call("shell", command=["apply_patch", adding("b")], workdir="sub"),
        call("shell", command=["bash", "-lc", f"cat <<'P' | applypatch\n{adding('c')}\nP"]),
        call("bash", command=f"cd sub && apply_patch <<'EOF'\n{adding('d')}\nEOF\ncat d; ls"),
        call("bash", command=f"touch ran; apply_patch <<'EOF'\n{adding('e')}\nEOF"),
    )
    assert [result.name for result in alone] == ["apply_patch"] * 3
    assert followed.remarks == "[Then:]\n$HOME\na\nb\nd"
    assert "must come first" in late.text
    assert contents(project) == dict.fromkeys(("sub/a", "sub/b", "c", "sub/d"), b"$HOME\n")


async def test_a_model_is_shown_the_editor_that_it_knows(covey, model, project):
    for name, editor in (("gpt-5.2-codex", "apply_patch"), ("claude-opus-4-5", "edit")):
        model.script(Say("hi"))
        await (await covey.create(cwd=str(project), model=f"test/{name}")).run("Hello.")
        assert {"edit", "apply_patch"} & set(model.requests[-1].tools) == {editor}


@pytest.mark.parametrize("rule", ["tool(edit)", "tool(apply_patch)", "Edit"])
async def test_a_rule_against_the_tool_holds_for_every_patch(home, use_tools, project, rule):
    (home.path / "rules.toml").write_text(f'deny = ["{rule}"]')
    text = patch("*** Add File: a", "+x")
    results = await use_tools(
        call("apply_patch", input=text),
        call("bash", command=f"apply_patch <<'EOF'\n{text}\nEOF\ntouch ran"),
    )
    assert [result.state for result in results] == ["denied"] * 2
    assert contents(project) == {}
