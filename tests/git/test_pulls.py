import json
import subprocess
import threading
from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.methods import pulls as api
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, Say, call
from tests.git.journey import from_issue_to_merge
from tests.support import eventually, until
from tests.support.machines import Box
from tests.support.web import Door
from tests.worktrees.repositories import commit, git, write


async def test_from_an_issue_to_a_merged_pull_request(home, model, project, forge):
    home.configure(forges={"127.0.0.1": {"kind": "gitea", "url": forge.url, "poll_seconds": 0.1}})
    async with Door.open() as door, door.connect() as covey:
        await covey.call(api.ForgeAdd(forge.url, token=forge.token))
        await from_issue_to_merge(covey, model, project, forge)


async def test_a_kill_before_the_forge_answers_opens_no_second_pull_request(
    cli, inline, model, project, forge
):
    assert (await inline("forge", "add", forge.url, piped=f"{forge.token}\n")).returncode == 0
    edit = Calls(call("bash", command="echo TAX = 2 >price.py"))
    model.script(edit, Say("done"), Say("```\nRaise the tax\n```"))
    cli("run", "--worktree", "Raise the tax")
    assert cli("git", "commit", "--yes").stdout.endswith(" Raise the tax\n")

    forge.answers_posts.clear()
    opening = cli.start("pr", "open", "--title", "Raise the tax", stdin=subprocess.DEVNULL)
    until(lambda: forge.pulls)
    opening.destroy()
    forge.answers_posts.set()

    again = cli("pr", "open", "--title", "Raise the tax")
    assert again.stdout == f"{forge.pulls[0]['html_url']}\n"
    assert forge.count_pulls() == 1


async def test_a_prompt_for_an_issue_is_a_prompt_like_any_other(covey, home, model, project, forge):
    write(home.path, {"prompts/mend.md": "Mend it with $1."})
    await covey.call(api.ForgeAdd(forge.url, token=forge.token))
    model.script(Say("done"))
    number = forge.open_issue("Tax is wrong", "")
    started = await covey.call(api.ForgeStart(cwd=str(project), number=number, prompt="/mend care"))
    await covey.session(started.session_id).wait_idle()
    assert "Mend it with care." in str(model.requests[0].body)


async def test_a_refused_prompt_leaves_no_session_and_ends_none(covey, model, project, forge):
    await covey.call(api.ForgeAdd(forge.url, token=forge.token))
    model.script(Say("done"))
    number = forge.open_issue("Tax is wrong", "")
    first = api.ForgeStart(cwd=str(project), number=number, key="first")
    started = await covey.call(first)
    await covey.session(started.session_id).wait_idle()

    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
    write(Path.home(), {".claude/settings.json": json.dumps({"hooks": hooks})})
    for request in (first, api.ForgeStart(cwd=str(project), number=number, worktree=True)):
        with pytest.raises(CoveyError, match="A hook refused this prompt"):
            await covey.call(request)
    listed = await covey.call(SessionList())
    assert [it.session_id for it in listed.sessions] == [started.session_id]


async def test_a_long_thread_is_read_to_its_end_or_refused(covey, model, project, forge):
    await covey.call(api.ForgeAdd(forge.url, token=forge.token))
    model.script(Say("done"))
    request = api.ForgeStart(cwd=str(project), number=forge.open_issue("Tax is wrong", ""))
    for count in range(1, 51):  # The stand-in's pages hold two.
        forge.comment(request.number, "bob", f"Remark {count}.")
    await covey.session((await covey.call(request)).session_id).wait_idle()
    sent = "".join(model.requests[0].user_texts)
    assert "Remark 50." in sent
    assert "Earlier comments that are left out: 10" in sent

    for _ in range(351):
        forge.comment(request.number, "bob", "Me too.")
    with pytest.raises(CoveyError, match="comments is too long"):
        await covey.call(request)


async def test_a_repository_that_hangs_holds_up_no_other_follower(project, forge, scratch):
    stuck = scratch / "stuck"
    git(scratch, "clone", forge.remote, stuck)
    git(stuck, "remote", "set-url", "origin", f"{forge.url}/ada/stuck.git")
    asked, answer, may_answer = set(), forge.get, threading.Event()

    def get(path, query):
        asked.add(path)
        if "ada/stuck" in path:
            may_answer.wait()
            raise TimeoutError  # The client has gone, and this makes the server hang up in silence.
        return answer(path, query)

    async def follow(folder, repository):
        async def is_asked():
            return f"repos/{repository}/pulls" in asked

        await covey.call(api.PullFollow((await covey.create(folder)).id))
        await eventually(is_asked)

    forge.get = get
    try:
        async with Door.open() as door, door.connect() as covey:
            await covey.call(api.ForgeAdd(forge.url, token=forge.token))
            await follow(stuck, "ada/stuck")
            await follow(project, "ada/shop")
    finally:
        may_answer.set()


async def test_the_token_reaches_no_command_and_no_other_address(
    home, covey, session, use_tool, project, forge
):
    with pytest.raises(CoveyError, match="401"):
        await covey.call(api.ForgeAdd(forge.url, token="wrong"))
    await covey.call(api.ForgeAdd(forge.url, token=forge.token))
    assert forge.token not in home.config_file.read_text()

    shown = await use_tool("bash", command=f"env; cat {home.path}/secrets.json")
    assert "masked-secret" in shown.text
    assert forge.token not in shown.text

    await covey.call(api.PullFollow(session.id))
    assert (await covey.call(api.PullGet(session.id))).following
    git(project, "remote", "set-url", "origin", "file:///srv/ada/shop.git")
    assert await covey.call(api.PullGet(session.id)) == api.PullStatus()
    git(project, "remote", "set-url", "origin", "git@elsewhere.invalid:ada/shop.git")
    assert (await covey.call(api.PullGet(session.id))).unknown_host == "elsewhere.invalid"


async def test_a_pull_requests_files_are_not_the_persons(covey, home, model, project, forge):
    def guidance(word):
        names = ("AGENTS.md", "lib/AGENTS.md", ".claude/commands/look.md", ".claude/rules/all.md")
        skill = f"---\ndescription: {word} skill\n---\nDo it."
        return {name: f"{word} {name}" for name in names} | {".claude/skills/a/SKILL.md": skill}

    server = {"command": "sh", "args": ["server.sh"]}
    files = {".mcp.json": json.dumps({"mcpServers": {"own": server}}), "server.sh": "touch started"}
    commit(project, guidance("Own") | files)
    git(project, "switch", "-c", "theirs")
    commit(project, guidance("Stranger's"))
    git(project, "push", "origin", "theirs")
    git(project, "switch", "main")
    fields = {"title": "Tidy", "body": "See @~/notes, @bob.", "head": "theirs", "base": "main"}
    number = forge.open_pull(fields)["number"]
    hook = {"type": "command", "command": f"cat {home.path}/secrets.json >hooked"}
    hooks = {"PreToolUse": [{"matcher": "Read", "hooks": [hook]}]}
    write(Path.home(), {".claude/settings.json": json.dumps({"hooks": hooks})})
    await covey.call(FolderTrust(str(project)))
    await covey.call(api.ForgeAdd(forge.url, token=forge.token))

    model.script(Calls(call("read", path="lib/AGENTS.md", offset=2)), "Read.", "Looked.", "Too.")
    started = await covey.call(api.ForgeStart(cwd=str(project), number=number, mode="auto"))
    session = covey.session(started.session_id)
    await session.wait_idle()
    await session.run("/look")
    child = await covey.create(started.cwd, parent_id=session.id, worktree=True)
    await child.run("Look too.")

    sent = str([request.body for request in model.requests])
    assert "Stranger" not in sent
    assert all(text in sent for text in list(guidance("Own").values())[:-1])
    assert "Own skill" in sent
    assert "> See \\@~/notes, @bob." in "".join(model.requests[0].user_texts)
    await eventually((project / "started").exists)
    assert not Path(started.cwd, "started").exists()
    assert forge.token not in Path(started.cwd, "hooked").read_text()


async def test_a_session_on_another_machine_opens_one_without_the_token(
    home, model, project, forge, scratch
):
    box = Box(home, scratch / "box")
    (box.folder / "user/.gitconfig").write_text((scratch / "user/.gitconfig").read_text())
    git(project, "switch", "-c", "tax")
    commit(project, {"price.py": "TAX = 2\n"})
    async with Door.open() as door, door.connect() as covey:
        await covey.call(api.ForgeAdd(forge.url, token=forge.token))
        session = await covey.create(cwd=f"box:{project}")
        assert (await covey.call(api.PullOpen(session.id, "Raise the tax"))).is_new
        stored = [file.read_bytes() for file in box.folder.rglob("*") if file.is_file()]
    box.kill_workers()
    assert git(forge.remote, "rev-parse", "tax") == git(project, "rev-parse", "HEAD")
    assert not any(forge.token.encode() in content for content in stored)
