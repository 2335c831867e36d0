"""Files that git ignores."""

from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.coverage import not_held
from covey.protocol.methods.sessions import SessionLog
from covey.settings.config import CheckpointsConfig
from covey.settings.home import Home

PROJECT = r"""
    git init -q; printf '.env\nsmall/\ndata/\ndist/\nenv/\nnode_modules/\n' > .gitignore
    mkdir -p small data/raw dist env node_modules; echo KEY=hunter2 > .env; git add -A
    touch small/a data/dev.db data/raw/{1..9} dist/app.js env/pyvenv.cfg node_modules/x
"""


async def test_they_come_back_except_builds_and_what_is_too_large(
    home, covey, chat, shell, project
):
    home.configure(checkpoints={"max_files": 5})
    shell(PROJECT)
    await chat.turn("git clean -fdxq")

    assert {file.path: file.omitted for file in (await chat.changes()).files} == {
        ".env": "ignored",
        "small/a": "ignored",
        "data/dev.db": "ignored",
        "data/raw": "too-large",
    }
    assert (await chat.diff(".env")).diff == ""
    assert await chat.command("changes .env") == "deleted .env (ignored)"
    restored = await chat.go()
    assert [file.path for file in restored.files] == [".env", "data/dev.db", "small/a"]
    assert [(it.path, it.cause) for it in restored.conflicts] == [("data/raw", "not-captured")]
    assert (project / ".env").read_text() == "KEY=hunter2\n"
    await chat.turn("cp .env saved")
    assert (await chat.diff("saved")).diff == ""
    events = (await covey.call(SessionLog(chat.id))).events
    assert not any(b"hunter2" in bytes(event.data) for event in events)


async def test_what_would_not_be_held_is_known_beforehand(home, shell, project, scratch):
    shell(f"{PROJECT}\nseq 100 > small/big")
    boundaries = Boundaries(project, Home(home.path), "session")

    async def lacking(*paths, max_files=6):
        config = CheckpointsConfig(max_files=max_files, max_file_bytes=100)
        return set(await not_held([project / path for path in paths], boundaries, config))

    assert await lacking(".") == {project / "small/big", project / "data/raw"}
    assert await lacking(".env", "dist", "data/dev.db", "missing") == set()
    assert await lacking("data/raw/1", home.path) == {project / "data/raw/1", home.path}
    assert await lacking(".env", max_files=0) == {project / ".env"}


async def test_a_folder_that_was_too_large_is_tried_again(home, chat, shell):
    home.configure(checkpoints={"max_files": 3})
    shell("touch 1 2 3 4")
    await chat.turn("rm 1 2 3")
    await chat.turn("touch a")
    assert await chat.changed() == {"a": "added"}
