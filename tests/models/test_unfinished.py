"""A reply that is no answer never ends a turn as a success."""

import pytest

from covey.agents.native.unfinished import is_call_as_text
from covey.protocol.events import StepWarning
from covey.testing import Calls, Say, Think, call
from tests.support import history

CALL = '{"name": "write", "arguments": {"path": "n.txt", "content": "hi"}}'


async def test_the_model_is_asked_to_go_on_until_it_answers(
    protocol, covey, session, model, project
):
    model.script(
        Say(Think("I should look.")),
        Calls(call("glob", pattern="*")),
        Say(),
        Say(" \n"),
        f"<tool_call>\n{CALL}\n</tool_call>",
        Say(Think("On and on"), stop="length"),
        "Done",
    )
    reply = await session.run("Make n.txt")

    assert (reply.outcome, reply.text) == ("completed", "Done")
    assert not (project / "n.txt").exists()
    assert "nothing was run" in model.requests[-2].prompt
    assert len(await history(covey, session.id, StepWarning)) == 5


async def test_a_cut_reply_is_continued_and_given_whole(protocol, session, model):
    model.script(Say("One, tw", stop="length"), Say("o, ", stop="length"), "three.")
    reply = await session.run("Count")
    assert (reply.outcome, reply.text) == ("completed", "One, two, three.")
    assert "cut off" in model.requests[-1].prompt


def test_the_command_line_prints_all_of_a_cut_answer_once(cli, model, home):
    home.configure(retry={"attempts": 2})
    model.script(*[Say("On ", stop="length")] * 2, Say("and ", stop="length"), "on.")
    stopped = cli("run", "Go")
    assert (stopped.stdout, bool(stopped.returncode)) == ("", True)
    resumed = cli("run", "-c")
    assert (resumed.stdout.strip(), resumed.returncode) == ("and on.", 0)


@pytest.mark.parametrize("protocol", ["anthropic"])
async def test_a_refusal_is_explained_and_its_calls_are_not_run(protocol, session, model, project):
    write = call("write", path="n.txt", content="hi")
    model.script(Say(write, stop="refusal", explanation="It breaks the usage policy."))
    reply = await session.run("Go")
    assert reply.error.message == "The model refused to go on. It breaks the usage policy."
    assert not (project / "n.txt").exists()


@pytest.mark.parametrize(
    ("step", "outcome"), [(Say(), "failed"), (CALL, "failed"), (Say("On", stop="length"), "limit")]
)
async def test_asking_ends_after_six_attempts_and_can_be_resumed(session, model, step, outcome):
    model.respond(lambda _: step)
    reply = await session.run("Go")
    assert (reply.outcome, len(model.requests)) == (outcome, 6)
    assert "Gave up after 6 attempts" in reply.error.message

    model.script("Done")
    await session.resume()
    await session.wait_idle()
    assert len(model.requests) == 7


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"I will write it.\n```json\n{CALL}\n```",
        f"<tool_call>{CALL}</tool_call>\nThe file is written.",
        f"```xml\n<tool_call>\n{CALL}\n</tool_call>\n```",
        "<tool_call>\n<function=write>\n<parameter=path>a</parameter>\n</function>",
        "<tool_call>write<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
        "Now the file.\n<tool_call>",
        '<function_calls>\n<invoke name="write">\n</invoke>\n</function_calls>',
        "<\uff5ctool\u2581calls\u2581begin\uff5c><\uff5ctool\u2581call\u2581begin\uff5c>write",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.write:0",
        '[TOOL_CALLS]write[ARGS]{"path": "a"}',
        '<|python_tag|>{"name": "write", "parameters": {}}',
        'commentary to=functions.write json{"path": "a"}',
        '```tool_code\nprint(default_api.write(path="a"))\n```',
        '[write(path="a", content="b")]',
        '[Call of write] {"path": "a"}',
        f"{CALL}\nTell me the result.",
        'Let me look.\n\nread(path="a")',
        '```tool_code\nread(path="a")\n```',
        'functions.read:0{"path": "a"}',
        "Let me look.\n<read>\n<path>a</path>\n</read>",
        'Action: read\nAction Input: {"path": "a"}',
    ],
)
def test_calls_in_each_templates_markup_are_noticed(text):
    assert is_call_as_text(text, ["read", "write"])


@pytest.mark.parametrize(
    "text",
    [
        "Qwen wraps its calls in <tool_call> tags, and Mistral starts with [TOOL_CALLS] instead.",
        f"The parser now accepts `<tool_call>{CALL}</tool_call>` (and tests it)",
        f"It looks like this:\n```\n<tool_call>\n{CALL}\n</tool_call>\n```\nThat is all.",
        '```json\n{"name": "deploy", "arguments": {}}\n```',
        '{"name": "write", "version": "1.0"}',
        "```python\nwrite(path='a')\n```",
        "read(size=10) now returns bytes (not text)",
        "Add this rule:\nread(.env)",
    ],
)
def test_an_answer_may_speak_of_calls(text):
    assert not is_call_as_text(text, ["read", "write"])
