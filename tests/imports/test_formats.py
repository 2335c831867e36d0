"""What becomes of the files of Claude Code and Codex."""

import base64
import codecs
import importlib
import io
import json
import sys

import PIL.Image
import pytest

from covey.protocol import events as ev
from covey.protocol.content import Reasoning
from covey.protocol.methods.imports import ImportList
from covey.protocol.methods.sessions import SessionSearch
from tests.imports.histories import START, Claude, Codex
from tests.support import history


def picture():
    data = io.BytesIO()
    PIL.Image.new("RGB", (4, 4)).save(data, "PNG")
    return {"type": "image", "source": {"data": base64.b64encode(data.getvalue()).decode()}}


async def test_text_between_two_reminders_is_kept(covey, project, bring_in):
    reminder = "<system-reminder>Be brief.</system-reminder>"
    texts = [reminder * 2, f"{reminder}\nWhy is the build red?\n{reminder}"]
    file = Claude(project)
    file.user([{"type": "text", "text": text} for text in texts])
    file.say("It lacks zlib.")
    session = (await bring_in(file)).session
    (prompt,) = await history(covey, session.session_id, ev.UserMessage)
    assert prompt.text == texts[1]


async def test_a_claude_session_is_searched_and_continued(
    protocol, covey, project, model, bring_in
):
    file = Claude(project)
    file.user([{"type": "text", "text": "Why is the build red?"}, picture()])
    file.block({"type": "thinking", "thinking": "Look first.", "signature": "s"}, message="m")
    first = file.call("a", "make", message="m")
    second = file.call("b", "git log", message="m")
    file.result("b", "no repository", failed=True, parent=second)
    file.result("a", [{"type": "text", "text": "missing zlib"}], parent=first)
    file.say("Install the compression headers.")
    file.write(type="ai-title", aiTitle="Red build")

    summary = (await bring_in(file)).session

    assert (summary.title, summary.cwd, summary.agent) == ("Red build", str(project), "covey")
    assert (summary.created_at, summary.updated_at) == (START, START + 6000)
    assert (summary.status, summary.unread, summary.last_outcome) == ("idle", False, "completed")
    assert (summary.usage.input_tokens, summary.usage.output_tokens) == (200, 10)
    session_id = summary.session_id
    assert (await history(covey, session_id, ev.UserMessage))[0].images
    calling, _ = await history(covey, session_id, ev.AssistantMessage)
    assert calling.blocks[0] == Reasoning("Look first.")
    assert [json.loads(call.arguments)["command"] for call in calling.calls] == ["make", "git log"]
    results = await history(covey, session_id, ev.ToolResult)
    assert [(each.text, each.state) for each in results] == [
        ("missing zlib", "done"),
        ("no repository", "failed"),
    ]
    hits = (await covey.call(SessionSearch("compression"))).hits
    assert [hit.session_id for hit in hits] == [session_id]
    model.script("Green now.")
    assert (await covey.session(session_id).run("And now?")).text == "Green now."
    assert model.requests[-1].user_texts[0] == "Why is the build red?"


async def test_a_codex_session_is_continued(protocol, covey, project, model, bring_in, said):
    file = Codex(project)
    file.message("developer", "Be careful.")
    file.message("user", "<environment_context>\n<cwd>/x</cwd></environment_context>")
    file.message("user", "Rename it")
    file.item("reasoning", summary=[{"text": "Patch it."}], content=None, encrypted_content="x")
    file.item("custom_tool_call", call_id="p", name="apply_patch", input="*** Begin Patch")
    file.item("custom_tool_call_output", call_id="p", output="Success")
    file.event("token_count", info={"last_token_usage": {"input_tokens": 7, "output_tokens": 3}})
    file.item("function_call", call_id="t", name="exec_command", arguments='{"cmd": "make"}')
    file.message("user", "<turn_aborted>\nThe user interrupted.</turn_aborted>")
    file.event("turn_aborted", reason="interrupted")
    (file.home / "session_index.jsonl").write_text('{"id": "x1", "thread_name": "Renaming"}\n')

    report = await bring_in(file)

    summary = report.session
    assert (summary.title, summary.last_outcome) == ("Renaming", "cancelled")
    assert (summary.usage.input_tokens, report.skipped_lines) == (7, 0)
    assert await said(report) == ["Rename it"]
    results = await history(covey, summary.session_id, ev.ToolResult)
    assert [(each.name, each.state) for each in results] == [
        ("apply_patch", "done"),
        ("exec_command", "unknown"),
    ]
    model.script("Done.")
    assert (await covey.session(summary.session_id).run("Go on")).text == "Done."


async def test_side_chains_rewound_turns_and_local_commands_are_left_out(project, bring_in, said):
    file = Claude(project)
    file.user("<local-command-caveat>Caveat</local-command-caveat>", isMeta=True)
    file.user("<command-name>/model</command-name>\n<command-args></command-args>")
    file.user("<local-command-stdout>Set model</local-command-stdout>")
    kept = file.exchange("One", "1")
    file.exchange("A wrong turn", "Wrong")
    end = file.exchange("Two", "2", parent=kept)
    file.user("A subagent's task", isSidechain=True, parent=None)
    file.say("Its answer", isSidechain=True)
    command = "<command-name>/review</command-name><command-args>a.py</command-args>"
    file.exchange(command, "Fine", parent=end)

    report = await bring_in(file)

    assert await said(report) == ["One", "1", "Two", "2", "/review a.py", "Fine"]
    assert report.session.title == "One"


async def test_what_was_compacted_is_shown_but_not_sent(covey, project, model, bring_in, said):
    file = Claude(project)
    before = file.exchange("The early prompt", "The early reply")
    file.node("system", parent=None, logicalParentUuid=before, subtype="compact_boundary")
    file.user("In short: it went well.", isCompactSummary=True)
    file.exchange("Later", "Yes")

    report = await bring_in(file)
    model.script("Fine.")
    await covey.session(report.session.session_id).run("More")

    assert (await said(report))[:3] == ["The early prompt", "The early reply", "Later"]
    sent = "\n".join(model.requests[-1].user_texts)
    assert "it went well" in sent
    assert "The early prompt" not in sent


async def test_damage_costs_only_the_damaged_lines(covey, project, bring_in, said):
    file = Claude(project)
    file.exchange("a\u2028b", "half \ud83d emoji")
    file.raw(b'{"type": "user", "uuid": "torn", "mess\n\n[1]\n' + b"[" * 100_000 + b"\n")
    file.write(type="from-the-future")
    file.user("After the tear", parent="torn")
    file.call("c", "yes")
    file.result("c", "y\n" * 500_000)
    file.raw(b'{"type": "assis')
    file.path.write_bytes(codecs.BOM_UTF8 + file.path.read_bytes().replace(b"\n", b"\r\n"))

    report = await bring_in(file)

    assert await said(report) == ["a\u2028b", "half \ufffd emoji", "After the tear"]
    assert (report.skipped_lines, report.session.last_outcome) == (5, "interrupted")
    [result] = await history(covey, report.session.session_id, ev.ToolResult)
    assert "970,000 characters were not imported" in result.text


@pytest.mark.parametrize("numbered", [True, False])
async def test_a_codex_fork_gets_what_it_inherits(project, bring_in, said, numbered):
    def fork(of, name, day):
        return Codex(project, name, day=day, first_ordinal=of.ordinal, history_base=of.here())

    root = Codex(project, "root", first_ordinal=0 if numbered else None)
    root.exchange("One", "1")
    child = fork(root, "child", "16")
    root.exchange("Only the root's", "r")
    child.exchange("Undone", "u")
    child.event("thread_rolled_back", num_turns=1)
    child.exchange("Two", "2")
    grandchild = fork(child, "grandchild", "17")
    child.exchange("Only the child's", "c")
    grandchild.exchange("Three", "3")

    assert await said(await bring_in(grandchild)) == ["One", "1", "Two", "2", "Three", "3"]


async def test_a_fork_whose_parent_is_gone_says_so(covey, project, bring_in, said):
    file = Codex(project, history_base={"thread_id": "gone", "end_byte_offset": 10})
    file.exchange("Two", "2")

    report = await bring_in(file)

    assert await said(report) == ["Two", "2"]
    [warning] = await history(covey, report.session.session_id, ev.StepWarning)
    assert "start of this conversation is missing" in warning.text


async def test_the_list_has_the_title_from_the_end_of_a_long_file_and_no_subagents(covey, project):
    long = Claude(project)
    long.exchange("Start", "x" * 1_000_000)
    long.write(type="custom-title", customTitle="My name for it")
    Claude(project, "agent-1").user("A task", isSidechain=True)
    Codex(project, source={"subagent": "review"}).exchange("Review", "Fine")
    Codex(project, "unused")

    found = await covey.call(ImportList())

    assert [each.title for each in found.histories] == ["My name for it"]


async def test_a_conversation_that_opens_with_a_shell_command_is_whole(
    covey, project, bring_in, said
):
    file = Claude(project)
    file.user("<bash-input>git status</bash-input>")
    file.exchange("One", "1")

    report = await bring_in(file)

    assert await said(report) == ["One", "1"]
    assert await history(covey, report.session.session_id, ev.StepWarning) == []


async def test_a_second_root_loses_nothing_and_a_notice_is_no_prompt(
    covey, project, model, bring_in, said
):
    file = Claude(project)
    file.exchange("One", "1")
    file.exchange("Two", "2", parent=None)
    file.exchange("<task-notification>\n<task-id>t</task-id>\n</task-notification>", "Noted")
    file.user("The build has ended.", origin={"kind": "task-notification"})
    report = await bring_in(file)
    assert await said(report) == ["One", "1", "Two", "2", "Noted"]
    assert report.session.last_outcome == "completed"
    model.script("ok")
    await covey.session(report.session.session_id).run("Go on")
    assert "<task-id>" in repr(model.requests[0].body)


async def test_compressed_rollouts_are_read_like_plain_ones(covey, project, bring_in, said):
    zstd = importlib.import_module(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )
    base = Codex(project)
    base.exchange("One", "1")
    fork = Codex(project, "x2", day="16", first_ordinal=base.ordinal, history_base=base.here())
    fork.item("agent_message", content=[{"type": "input_text", "text": "Found it."}])
    fork.exchange("Two", "2")
    for file in (base, fork):
        plain, file.path = file.path, file.path.with_suffix(".jsonl.zst")
        file.path.write_bytes(b"".join(map(zstd.compress, plain.read_bytes().splitlines(True))))
        plain.unlink()
    base.path.with_name("damaged.jsonl.zst").write_bytes(b"not compressed")
    listed = await covey.call(ImportList())
    assert len(listed.histories) == 2
    assert "damaged.jsonl.zst: it is damaged" in listed.problems[0]
    report = await bring_in(fork)
    assert await said(report) == ["One", "1", "Two", "2"]
    (note,) = await history(covey, report.session.session_id, ev.ContextNote)
    assert note.text == "Found it."
