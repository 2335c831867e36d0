"""Whose change it is, when a person may have saved a file while a command ran."""

import asyncio
import os
import random

import pytest

from covey.machine.interface.checkpoints import BRIEF, SECOND, Action
from covey.machine.local.checkpoints.mentions import mentions_of
from covey.machine.local.checkpoints.restoring import merge
from covey.protocol.checkpoints import FileRestore
from covey.protocol.errors import CoveyError
from covey.testing import Calls, Say, call

SLOWLY = f"sleep {BRIEF / SECOND}"
"""Makes a command long enough for a person to have saved a file."""


@pytest.fixture
def alongside(chat, model, shell, scratch):
    """A turn of one slow command, in the middle of which the person runs a script."""

    async def run(command, script):
        os.mkfifo(pipe := scratch / "pipe")
        slow = f"{command}\n{SLOWLY}; cat {pipe}"
        model.script(Calls(call("bash", command=slow)), Say("done"))
        await chat.session.prompt("go")
        writer = await asyncio.to_thread(os.open, pipe, os.O_WRONLY)
        shell(script)
        os.close(writer)
        await chat.session.wait_idle()
        pipe.unlink()

    return run


def texts(project):
    return {path.name: path.read_text() for path in project.iterdir() if path.is_file()}


async def test_what_the_person_saves_during_a_command_stays_until_it_is_included(
    chat, alongside, project, shell
):
    shell("echo old | tee read gone")
    await alongside("cat read; echo a | tee a b", "echo mine | tee read new; rm gone")
    restored = await chat.go(exclude=["b"])
    assert restored.files == [FileRestore("a", "delete")]
    assert [(it.path, it.cause, it.if_included) for it in restored.conflicts] == [
        ("gone", "shared", "create"),
        ("new", "shared", "delete"),
        ("read", "shared", "overwrite"),
    ]
    assert texts(project) == {"read": "mine\n", "new": "mine\n", "b": "a\n"}

    assert (await chat.command("restore ./gone")).startswith("created gone\nleft new")
    assert await chat.command("restore .") == "deleted new\noverwrote read"
    assert texts(project) == {"read": "old\n", "gone": "old\n", "b": "a\n"}
    await chat.turn("touch c")
    with pytest.raises(CoveyError, match="has gone on since"):
        await chat.command("restore b")


async def test_a_rename_by_the_person_is_not_taken_for_cleaning(chat, alongside, project, shell):
    shell("echo mine > draft; echo junk > junk")
    await alongside("find . -name 'j*' -delete", "mv draft final")
    await chat.go()
    assert texts(project) == {"final": "mine\n", "junk": "junk\n"}


async def test_slow_formatters_generators_and_git_are_undone(chat, alongside, shell, picture):
    shell(r"""
        git init -q; printf '.env\ndata/\n' > .gitignore; echo "f( 'a',b )" | tee ugly.py edited.py
        echo 1 > tracked; echo 'for f in u*.py; do echo "f(\"a\", b)" > $f; done' > format.sh
        echo 'echo x > api.py; echo "# DO NOT EDIT" > $(echo stubs)1.py; echo y > t$((1))
              echo Wrote t$((1))' > codegen.sh
        git add -A; echo uncommitted > tracked; echo key > .env; mkdir data; echo rows > data/set
    """)
    before = picture()
    await alongside(
        "git clean -fdxq; git restore .; sh format.sh; sh codegen.sh",
        "echo 'f(a, c)' > edited.py; touch notes",
    )
    preview = await chat.preview()
    assert [each.path for each in preview.conflicts] == ["edited.py", "notes"]
    assert len(preview.files) == 7
    await chat.go(include=["."])
    assert {path: it for path, it in picture().items() if path.name != "index"} == {
        path: it for path, it in before.items() if path.name != "index"
    }


@pytest.mark.parametrize(
    ("command", "written", "only_read"),
    [
        ("cp a b; cp c d/", ["b", "d/c"], ["a", "c"]),
        ("cd d && sed -i s/x/y/ a *.py", ["d/a", "d/b.py"], ["a", "d/e/b.py"]),
        ("uv run pytest a -x > b", ["b"], ["a"]),
        ("bash -c 'pytest a'", [], ["a"]),
        ("python a b", ["b"], ["a"]),
        ("gcc a -o b", ["b"], ["a"]),
        ("eslint a; eslint --fix b", ["b"], ["a"]),
        ("git add a; git checkout -- 'b c'", ["b c"], ["a"]),
        ("grep x a; for f in b c; do rm $f; done", ["b", "c"], ["a"]),
        ("for f in a; do pytest $f; done", [], ["a"]),
        ("python - <<E\nopen('b', 'w')\nE", ["b"], []),
        ("cat > b <<E\nsee a\nE", ["b"], ["a"]),
    ],
)
def test_a_command_names_what_it_writes_and_not_what_it_reads(command, written, only_read, scratch):
    mentions = mentions_of(Action(command, is_command=True), scratch)
    assert [path for path in written + only_read if mentions.has(path)] == written


async def test_the_agents_lines_are_undone_and_the_persons_stay(chat, alongside, project, shell):
    shell(r"printf '1\r\n2\r\n3\r\n4\r\n' > a; cp a clash")
    await chat.turn("sed -i s/1/agent/ a clash")
    shell("sed -i s/2/between/ a; sed -i s/agent/mine/ clash")
    await alongside("env true", "sed -i s/3/during/ a")
    end = await chat.turn("sed -i s/4/agent/ a")

    restored = await chat.go()
    assert restored.files == [FileRestore("a", "overwrite", merged=True)]
    assert {it.path: it.cause for it in restored.conflicts} == {
        "a": "shared",
        "clash": "changed-since",
    }
    assert (project / "a").read_bytes() == b"1\r\nbetween\r\nduring\r\n4\r\n"
    await chat.go(end)
    assert (project / "a").read_bytes() == b"agent\r\nbetween\r\nduring\r\nagent\r\n"
    await chat.go(include=["a"])
    assert (project / "a").read_bytes() == b"1\r\nbetween\r\n3\r\n4\r\n"


def test_edits_of_different_lines_always_merge():
    rng = random.Random(1)
    for _ in range(300):
        base = [b"%d\n" % n for n in range(rng.randrange(1, 12))]
        sides = [rng.randrange(3) for _ in base]
        edits = [rng.choice([b"", b"new " + line, b"a " + line + b"b " + line]) for line in base]

        def edited(*by, lines=(base, sides, edits)):
            return b"".join(new if it in by else old for old, it, new in zip(*lines, strict=True))

        assert merge(edited(), edited(1), edited(2)) == edited(1, 2)
    assert merge(b"a\n", b"a\nb\n", b"a\nc\n") is None
    assert merge(b"a\n", b"a\nb\n", b"c") is None


async def test_a_wrong_path_refuses_the_move(chat, project):
    end = await chat.turn("touch a")
    with pytest.raises(CoveyError, match="No change to 'A'"):
        await chat.go(exclude=["A"])
    assert (await chat.session.summary()).head == end
    assert (project / "a").exists()
