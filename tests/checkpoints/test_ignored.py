"""Files that git ignores."""

from covey.protocol.methods.sessions import SessionLog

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


async def test_a_folder_that_was_too_large_is_tried_again(home, chat, shell):
    home.configure(checkpoints={"max_files": 3})
    shell("touch 1 2 3 4")
    await chat.turn("rm 1 2 3")
    await chat.turn("touch a")
    assert await chat.changed() == {"a": "added"}
