"""What Covey does around any language server. `tests/real` has pyright and TypeScript."""

import shlex

import psutil
import pytest

from covey.testing import Calls, call
from tests.support import eventually, language_server


@pytest.fixture(autouse=True)
def toy_server(home):
    home.configure(mode=None)
    language_server.install(home)


def running():
    children = psutil.Process().children(recursive=True)
    commands = (child.as_dict(["cmdline"])["cmdline"] or () for child in children)
    return any(language_server.__file__ in command for command in commands)


async def test_only_new_errors_are_told_by_a_confined_server_that_stops(use_tool, home, project):
    (project / "a.toy").write_text("bad one\nfine\n")
    await use_tool("write", path="notes.txt", content="bad")
    assert not running()

    result = await use_tool("edit", path="a.toy", old_string="bad one", new_string="\nbad one")
    assert "errors" not in result.text
    assert running()

    home.configure(lsp={"idle_timeout": 0.05})
    result = await use_tool("edit", path="a.toy", old_string="fine", new_string="bad one\nreach")
    errors = "New errors, from toy:\na.toy:3: bad one is wrong\na.toy:4: writable: False"
    assert result.text.endswith(errors)
    await eventually(lambda: not running())


async def test_the_errors_of_a_moved_file_are_not_new(use_tool, project):
    (project / "a.toy").write_text("bad one\nfine\n")
    move = "*** Update File: a.toy\n*** Move to: b.toy\n-fine\n+bad two"

    result = await use_tool("apply_patch", input=f"*** Begin Patch\n{move}\n*** End Patch")

    assert result.text.endswith("New errors, from toy:\nb.toy:2: bad two is wrong")


async def test_a_server_that_hangs_or_dies_loses_no_edit(use_tool, home, project):
    home.configure(lsp={"wait": 0.2})
    result = await use_tool("write", path="a.toy", content="hang")
    assert result.state == "done"
    assert "toy took more than 0.2 s" in result.text

    home.configure(lsp={"wait": 30})
    result = await use_tool("write", path="b.toy", content="bad")
    assert result.text.endswith("b.toy:1: bad is wrong")

    result = await use_tool("write", path="c.toy", content="crash")
    assert result.state == "done"
    assert "toy failed" in result.text
    assert (project / "c.toy").read_text() == "crash"

    result = await use_tool("lsp", action="errors", path="b.toy")
    assert result.text == "b.toy:1: bad is wrong"


def test_a_projects_own_server_runs_only_once_it_is_trusted(cli, home, model, project):
    program = project / "node_modules/.bin/toy-server"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\nexec {shlex.join(language_server.SETTINGS['command'])}\n")
    program.chmod(0o755)
    home.configure(lsp={"servers": {"toy": {"command": ["toy-server"]}}})

    model.script(Calls(call("write", path="a.toy", content="bad")), "Done.")
    assert "is wrong" not in cli("run", "Go").stderr
    assert "the project's own" in " ".join(cli("doctor").stdout.split())

    cli("trust", ".")
    patch = "*** Begin Patch\n*** Add File: b.toy\n+bad\n*** End Patch\n"
    model.script(Calls(call("bash", command=f"apply_patch <<'END'\n{patch}END")), "Done.")
    assert "  New errors, from toy:\n  b.toy:1: bad is wrong\n" in cli("run", "Go").stderr
