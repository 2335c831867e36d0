"""What a session costs with all of its features at work: bytes, the cache and round trips."""

from itertools import pairwise

from covey.machine.rpc import Peer
from covey.protocol.asks import Decision
from covey.protocol.events import ContextNote, ToolResult
from covey.testing import Calls, call
from tests.setup.test_rules_and_hooks import OWN, answering, hook
from tests.support import history, language_server
from tests.support.machines import Box
from tests.support.searxng import searxng
from tests.support.waiting import first_ask
from tests.worktrees.repositories import commit, git

SKILL = "---\nname: ship\ndescription: Ships a release.\n---\nTag it."


def without_cache_marks(value):
    if isinstance(value, dict):
        kept = (key for key in value if key != "cache_control")
        return {key: without_cache_marks(value[key]) for key in kept}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


def as_sent(request):
    """All that a provider's cache goes by, in its order."""
    body = without_cache_marks(request.body)
    opening = [body["tools"], body.get("system"), body.get("instructions")]
    return [*opening, *(body.get("messages") or body["input"])]


async def test_the_first_request_is_small_and_each_extends_the_last(
    protocol, write, covey, home, model, project
):
    git(project, "init", "-b", "main")
    files = {"CLAUDE.md": "Be brief.", "sub/AGENTS.md": "Use tabs.", "sub/a.toy": "fine\n"}
    commit(project, files | {".claude/skills/ship/SKILL.md": SKILL, ".gitignore": ".env\n"})
    hooks = {
        "UserPromptSubmit": [hook("echo Ticket 7")],
        "PreToolUse": [hook(answering(additionalContext="Careful"), "Read")],
        "PostToolUse": [hook("echo Lint >&2; exit 2", "Edit")],
        "Stop": [hook("""grep -q '"stop_hook_active":true' || exit 2""")],
    }
    write({OWN: {"hooks": hooks}, ".worktreeinclude": ".env", ".env": "A=1"})
    home.configure(worktree={"setup": "echo ready"})
    language_server.install(home)
    patch = "*** Begin Patch\n*** Update File: sub/a.toy\n-fine\n+bad\n*** End Patch"
    model.script(
        Calls(call("Read", file_path="sub/a.toy"), call("skill", name="ship")),
        Calls(call("web_search", query="owls"), call("present_plan", plan="1. Mend it")),
        Calls(call("apply_patch", input=patch), call("bash", command="git switch -c other")),
        Calls(call("edit", path="sub/a.toy", old_string="absent", new_string="x")),
        *("Done.", "Reminded.", "Sent back.", "Second.", "Sent back."),
    )
    with searxng(home):
        session = await covey.create(project, worktree=True, mode="plan", prompt="Go")
        await covey.respond((await first_ask(session)).ask_id, Decision("allow", mode="auto"))
        await session.wait_idle()
        write({f"{(await session.summary()).cwd}/CLAUDE.md": "Be briefer."})
        await session.run("Again")

    first = model.requests[0]
    assert {"web_search", "lsp", "skill", "present_plan", "create_session"} <= set(first.tools)
    assert len(first.raw) < 12_000
    topics = {note.topic.split()[0] for note in await history(covey, session.id, ContextNote)}
    assert topics >= {"hook", "instructions", "mode", "failed-edit", "stop", "git"}
    assert len(model.requests) == 9
    for earlier, later in pairwise(map(as_sent, model.requests)):
        assert later[: len(earlier)] == earlier


async def test_a_step_is_one_request_to_another_machine(
    write, covey, home, model, project, scratch, monkeypatch
):
    """The other round trip is the worker's, which has the call's start committed."""
    write({"sub/AGENTS.md": "Use tabs.", "sub/a": "old\n"})
    box, request, sent = Box(home, scratch / "box"), Peer.request, []

    async def counted(peer, target, path, *rest):
        sent.append((len(model.requests), path[-1]))
        return await request(peer, target, path, *rest)

    monkeypatch.setattr(Peer, "request", counted)
    edit = call("edit", path="sub/a", old_string="old", new_string="new")
    steps = (call("read", path="sub/a"), edit, call("bash", command="cat sub/a"))
    model.script(*map(Calls, steps), "Done.")
    try:
        session = await covey.create(project, machine="box", mode="auto")
        await session.run("Go")
    finally:
        box.kill_workers()

    assert [step for step, _ in sent if 0 < step <= len(steps)] == [1, 2, 3], sent
    assert {result.state for result in await history(covey, session.id, ToolResult)} == {"done"}
    assert "Use tabs." in model.requests[1].user_texts[-1]
