"""`covey chat` and `covey attach`, as a person sees them in a terminal."""

import asyncio
import io
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
from PIL import Image
from rich.console import Console

from covey.cli.chat.editor import images_named_in
from covey.cli.chat.streaming import Prose, StreamingReply
from covey.protocol.asks import Decision
from covey.settings.home import Home
from covey.testing import Calls, Gate, HttpError, Say, Think, call
from covey.version import VERSION
from tests.support import until
from tests.support.cast import spawn
from tests.support.cli import EXECUTABLE
from tests.support.machines import Box
from tests.support.terminal import DOWN, ESCAPE, SHIFT_TAB, UP, EmulatedTerminal, control

READY = "test/scripted · "
TAKES_KEYS = "▸ 1."


@pytest.fixture
def chat(cli, background_host):
    opened = []

    def start(*args, **options):
        opened.append(EmulatedTerminal(cli, *args, **options))
        return opened[-1]

    yield start
    for each in opened:
        each.process.destroy()  # A chat that outlived the test's host would start another.
        each.close()


def test_a_turn_streams_while_the_editor_steers_queues_and_stops(
    chat, web, model, project, tmp_path
):
    first, second = Gate(), Gate()
    (project / "notes.txt").write_text("one\ntwo\n")
    Image.new("RGB", (4, 4)).save(project / "my shot.png")
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\necho " and more" >> "$1"\n')
    editor.chmod(0o755)
    hostile = "\x1b]2;owned\x07\x1b[2J&#x202e;\x9b2J"
    todos = [{"text": "Mend it", "state": "active"}]
    model.script(
        Calls(
            "**First** block.\n\nSecond 你好",
            first,
            f"世界 {hostile}",
            call("read", path="notes.txt"),
            call("todo", todos=todos),
        ),
        Calls(call("edit", path="notes.txt", old_string="two", new_string="three")),
        "Steered.",
        Say("Half", second),
        "Seen.",
    )
    terminal = chat("chat", "Begin", columns=60, env={"EDITOR": str(editor), "NO_COLOR": "1"})
    terminal.expect("First block.", "Second 你好", "Working")
    terminal.press("Go left\rLater\tNever\t")
    terminal.expect("Steering: Go left", "Queued: Later", "Queued: Never")
    terminal.press(UP)
    terminal.expect("> Never")
    terminal.press(control("c"))
    first.release()
    terminal.expect("✓ read notes.txt", "● Mend it", "-two", "+three", "Steered.", "Half")
    assert model.requests[1].user_texts[-1] == "Go left"
    assert model.requests[3].user_texts[-1] == "Later"
    terminal.press(ESCAPE)
    terminal.expect("Stopped.")
    assert [terminal.text.count(it) for it in ("First block.", "你好世界", "Half")] == [1, 1, 1]
    assert not re.search(rb"\x1b\]2;owned|\x1b\[2J|\xe2\x80\xae|\xc2\x9b", terminal.raw)
    assert not re.search(rb"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]", terminal.raw)

    terminal.press(control("o") * 3)
    terminal.expect("path: notes.txt", "Edited notes.txt", "2|two")
    terminal.press("!echo $((6 * 7))\r")
    terminal.expect("! echo $((6 * 7))\n  42")
    terminal.press("/modle\r")
    terminal.expect("There is no command /modle", "> /modle")
    terminal.press(control("c") + "See my\\ shot.png\\\rand @note")
    terminal.expect("and @note\n")
    terminal.until(lambda text: "notes.txt" in text.rpartition("and @note")[2])
    terminal.press("\t")
    terminal.paste("line\r" * 300 + "end")
    terminal.expect("@notes.txt [Pasted text #1, 301 lines]")
    terminal.press(control("g"))
    terminal.expect("end and more")
    terminal.press("\r")
    terminal.expect("Attached: my shot.png", "Seen.")
    terminal.until(lambda _: terminal.screen.title.startswith("Done") and terminal.screen.bells)
    said = "See my\\ shot.png\nand @notes.txt " + "line\n" * 300 + "end and more"
    assert said in model.requests[-1].user_texts[-1]
    assert r"\n42" in str(model.requests[-1].body)
    assert "Never" not in model.requests[-1].user_texts
    terminal.press(control("d"))
    assert terminal.exit_code() == 0
    assert "To return: covey attach" in terminal.text


def test_asks_are_answered_in_place_and_never_by_earlier_keys(chat, web, cast, project):
    async def allow(ask_id):
        async with web.connect() as client:
            await client.respond(ask_id, Decision("allow"))

    gate = Gate()
    questions = [
        {"text": "Which hues?", "options": ["red", "green", "blue"], "multiple": True},
        {"text": "What name?"},
    ]
    cast.role(
        "lead",
        Calls(call("ask_user", questions=questions)),
        Calls(call("present_plan", plan="# The plan\n\nWrite a file.")),
        Calls("Soon.", gate, call("write", path="a", content="alpha\n")),
        spawn("worker"),
        "Waiting.",
        "All done.",
    )
    cast.role("worker", *(Calls(call("write", path=it, content="x")) for it in "bc"), "Written.")
    terminal = chat("chat", "--mode", "plan", "lead")
    terminal.expect("Which hues?", TAKES_KEYS)
    terminal.press(f" {DOWN}{DOWN} \r")
    terminal.expect("What name?")
    terminal.press("2 birds\r")
    terminal.expect("→ red, blue", "→ 2 birds", "The plan", "2. Yes, in ask mode", TAKES_KEYS)
    terminal.press("2")
    terminal.expect("Soon.", f"{READY}ask")

    terminal.press("Use option ")
    gate.release()
    terminal.expect("Change this file?", "+alpha", "Tab turns to this")
    terminal.until(lambda _: terminal.screen.title.startswith("Needs you"))
    terminal.press("1\r\r1")
    terminal.expect("Steering: Use option 1", "> 1")
    assert not (project / "a").exists()
    terminal.press("\x7f")
    terminal.expect(TAKES_KEYS)
    terminal.press("3")
    terminal.expect("Why, or what instead?")
    terminal.press("Delegate it\r")

    terminal.expect("worker asks: Change this file?", TAKES_KEYS)
    assert "Delegate it" in str(cast.requests["lead"][3].body)
    terminal.press("\r")
    terminal.expect(f"{project}/c", TAKES_KEYS)
    terminal.press(control("t"))
    terminal.expect("The team", "  worker  asking")
    terminal.press(DOWN + "\r")
    terminal.expect("━━ worker", "✓ write b", "? Change this file?")
    [ask] = [ask for it in web.call("session.list")["sessions"] for ask in it["asks"]]
    asyncio.run(allow(ask["askId"]))
    terminal.expect_gone("Change this file?")
    terminal.expect("Written.")
    terminal.press("/back\r")
    terminal.expect("All done.")
    terminal.press(SHIFT_TAB)
    terminal.expect(f"{READY}auto")
    terminal.press(SHIFT_TAB)
    terminal.expect(f"{READY}plan")


def test_a_tools_approval_and_a_patch_are_shown_whole(chat, web, model, project):
    web.call("rule.add", effect="ask", rule="tool(edit)")
    edits = [{"old_string": "one", "new_string": "uno\ndos"}]
    files = "*** Add File: first\n+alpha\n*** Add File: second\n+beta"
    model.script(
        Calls(call("edit", path="notes.txt", edits=edits)),
        Calls(call("apply_patch", input=f"*** Begin Patch\n{files}\n*** End Patch")),
        "Done.",
    )
    terminal = chat("chat", "--mode", "auto", "Begin")
    terminal.expect("Call edit with this?", "path: notes.txt", "-one", "+uno", "+dos", TAKES_KEYS)
    terminal.press("1")
    terminal.expect("Call edit with this?", "input:", "  *** Add File: second", TAKES_KEYS)
    terminal.press("1")
    terminal.expect_gone("*** Add File")
    terminal.expect("✓ apply_patch", "+alpha", "+beta", "Done.")


def test_pickers_go_back_with_the_files_and_into_other_sessions(chat, web, model, project):
    remote = {"COVEY_URL": web.url, "COVEY_TOKEN": web.token, "MARK": "mine"}
    model.script(
        Calls(call("bash", command="echo ${MARK:-none} > a")),
        "Made it.",
        Calls(call("ask_user", questions=[{"text": "Sure?"}])),
        HttpError(429, headers={"Retry-After": "300"}),
    )
    terminal = chat("chat", "Make a file", env=remote)
    terminal.expect("Made it.")
    terminal.expect_gone("Esc stops")
    assert (project / "a").read_text() == "none\n"
    terminal.press(ESCAPE)
    terminal.expect("Esc again")
    terminal.press(ESCAPE)
    terminal.expect("▸ Make a file")
    terminal.press("\r")
    terminal.expect("would delete a")
    terminal.press("1")
    terminal.expect("deleted a", "─\n> Make a file")
    assert not (project / "a").exists()
    terminal.press(control("c") + "/tree\r")
    terminal.expect("Go on from which place?")
    terminal.press("made\r")
    terminal.expect("would create a")
    terminal.press("1")
    terminal.expect("created a")
    terminal.press("/model\r")
    terminal.expect("▸ test/scripted")
    terminal.press("\r")
    terminal.expect_gone("Models")

    web.call("session.create", cwd=str(project), title="Other", prompt="Ask me")
    terminal.expect("Needs you in other sessions: 1")
    terminal.press("/needs\r")
    terminal.expect("▸ Other")
    terminal.press("\r")
    terminal.expect("Sure?", "▸ Skip")
    terminal.press("yes\r")
    terminal.expect("is at its usage limit")
    terminal.press("/new\r")
    terminal.until(lambda _: terminal.screen.title == "Covey")
    terminal.press("/sessions\r")
    terminal.expect("Sessions\n")
    terminal.press("make\r")
    terminal.until(lambda _: "Make a file" in terminal.screen.title)
    terminal.process.terminate()
    assert terminal.exit_code() == 0
    assert {it["title"] for it in web.call("session.list")["sessions"]} == {"Make a file", "Other"}


def test_the_turn_outlives_its_terminal_and_the_chat_outlives_its_host(
    chat, background_host, cast, cli
):
    gate = Gate()
    cast.role(
        "one", Calls(call("bash", command="echo $PLACE >&2; false")), Say("Begun.\n\nAnd", gate)
    )
    cast.role("one", "After the crash.")
    cast.role("two", Calls(call("bash", command="echo $PLACE >&2; false")), "Second is done.")
    first = chat("chat", "one", env={"PLACE": "first-shell"})
    second = chat("chat", "two", env={"PLACE": "second-shell"})
    first.expect("Begun.", "And")
    second.expect("Second is done.")
    assert "first-shell" in str(cast.requests["one"][1].body)
    assert "second-shell" in str(cast.requests["two"][1].body)
    [host] = background_host()

    first.close()
    assert first.process.wait(30) == 0
    again = chat("attach")
    again.expect("> one", "Begun.", "And", "Esc stops")
    os.kill(host.pid, signal.SIGKILL)
    again.expect("Reconnecting", "> one")
    again.expect("After the crash.")
    assert again.text.count("Begun.") == 1
    assert len(background_host()) == 1

    assert cli("host", "stop").returncode == 0
    again.expect("The host was stopped.")
    again.press("Still there?\r")
    again.expect("Sending: Still there?")
    again.press(control("c") * 2)
    assert again.exit_code() == 0
    assert "Not confirmed by the host" in again.text
    assert "needs a terminal" in cli("chat").stderr


def test_the_first_start_takes_keys_at_once_and_asks_for_a_model(chat, home, model):
    home.configure(model=None)
    model.script("Hello.")
    terminal = chat("chat")
    terminal.expect("Connecting…")
    terminal.press("Early\r")
    terminal.expect("Sending: Early", "▸ test/scripted")
    terminal.press("\r")
    terminal.expect("is now the default", "Hello.")

    lost = chat("attach", "nothing")
    assert lost.exit_code() == 2
    assert lost.text.strip() == "covey: There is no session 'nothing'."


def test_a_slow_host_gets_messages_stops_and_moves_in_their_order(chat, web, model):
    model.respond(lambda _: Say("Half", Gate()))
    terminal = chat("chat")
    terminal.expect(READY)
    terminal.press("/continue\r")
    terminal.expect("There is nothing to continue.")
    terminal.press("/new\r")
    terminal.until(lambda text: text.count("━━ Covey") == 2)
    web.process.send_signal(signal.SIGSTOP)
    terminal.press("One\rTwo\t")
    terminal.expect("Sending: Two")
    terminal.press(ESCAPE + control("e") + "/back\rDraft")  # Esc and "/" would be Alt-/.
    terminal.expect("> Draft")
    web.process.send_signal(signal.SIGCONT)
    terminal.until(lambda text: text.count("━━ ") == 3)
    [used] = [it for it in web.call("session.list")["sessions"] if it["head"] > 1]
    until(lambda: web.call("session.get", sessionId=used["sessionId"])["status"] == "idle")
    assert "Two" in str(web.call("session.history", sessionId=used["sessionId"]))


def test_a_plan_is_edited_and_its_server_linked_and_stopped(
    chat, home, web, model, project, tmp_path
):
    home.provider(price={"input": 1_000, "output": 0})
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\nprintf "\\nThen test it." >> "$1"\n')
    editor.chmod(0o755)
    (project / "a.txt").write_text("alpha\n")
    # Covey's own port is taken on the machine, and free in the folder.
    serve = f"{sys.executable} -m http.server -b 127.0.0.1 {web.port}"
    gate = Gate()
    model.script(
        Calls(Think("Hmm, " * 60 + "eureka"), "Reading.", call("read", path=f"{project}/a.txt")),
        Calls(call("present_plan", plan="# Steps\n\nServe it.\nLink it.")),
        Calls(call("bash", command=serve, background=True)),
        HttpError(400),
        Say("It runs at http://local", f"host:{web.port}/app now", gate),
    )
    terminal = chat("chat", "--mode", "plan", "Go", env={"EDITOR": str(editor)})
    terminal.expect("Thought: Hmm,", "✓ read a.txt", "\nSteps\n\nServe it.\nLink it.", TAKES_KEYS)
    joined = chat("attach")
    joined.expect("Thought: Hmm,", "Serve it.", "Carry out this plan?")
    joined.press(control("d"))
    assert joined.exit_code() == 0
    terminal.press("4")
    terminal.expect("Then test it.", TAKES_KEYS)
    terminal.press("1")
    terminal.expect("As you edited it:", "/continue goes on", " · $")
    assert "Then test it." in str(model.requests[2].body)
    assert terminal.text.count("Thought:") == 1
    assert "eureka" not in terminal.text
    terminal.press("/calls\r")
    terminal.expect("Calls\n")
    terminal.press("thought\r")
    terminal.expect("eureka")

    [session] = web.call("session.list")["sessions"]
    [server] = until(lambda: web.call("network.servers", sessionId=session["sessionId"])["servers"])
    link = f"http://localhost:{server['publicPort']}/app"
    terminal.press("/continue\r")
    terminal.expect(link)
    gate.release()
    terminal.expect_gone("Esc stops")
    assert terminal.text.count("It runs at") == 1
    chat("attach").expect(link)

    terminal.press("/jobs\r")
    terminal.expect("Running jobs")
    terminal.press("\r")
    terminal.expect("2. Stop it")
    terminal.press("2")
    terminal.expect("Stopped the job")
    terminal.expect_gone("Jobs running")


def test_a_wait_for_a_machine_shows_until_it_is_back(chat, home, web, model, project, scratch):
    box, gate = Box(home, scratch / "box"), Gate()
    model.script(Calls("Soon.", gate, call("write", path="a", content="x")), "Written.")
    try:
        terminal = chat("chat", "--machine", "box", "-C", project, "Go")
        terminal.expect("Soon.", "on box")
        box.cut()
        gate.release()
        terminal.expect("Waiting for the machine box")
        assert "/retry" not in terminal.text
        box.mend()
        terminal.expect("Written.")
        terminal.expect_gone("Waiting for the machine")
    finally:
        box.kill_workers()


def test_a_remote_host_judges_its_own_folder_and_another_version_is_refused(chat, web, project):
    remote = {"COVEY_URL": web.url, "COVEY_TOKEN": web.token}
    chat("chat", "-C", project.parent, env=remote).expect(f"{project.parent} · /help")
    missing = chat("chat", "-C", "/no/such/folder", env=remote)
    assert missing.exit_code() == 2
    assert missing.text.strip().startswith("covey: ")
    assert "/no/such/folder" in missing.text

    [file] = Home.locate().processes.glob("*.address")
    file.write_text(file.read_text().replace(f'"{VERSION}"', '"0.0.1"'))
    refused = chat("chat", columns=200)
    assert refused.exit_code() != 0
    assert re.search(r"Covey 0\.0\.1.*covey host stop", refused.text)


@pytest.mark.parametrize("text", ["See (a.png).", "Is `a.png` right?", "看 a.png。哪里不对"])
def test_an_image_is_found_within_a_sentence(text, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    assert [image.name for image in images_named_in(text, tmp_path)] == ["a.png"]


def test_tmux_can_narrow_it_without_leaving_debris(web, model, project, scratch):
    def tmux(*args):
        command = ["tmux", "-u", "-S", scratch / "tmux", "-f", os.devnull, *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def shown():
        return tmux("capture-pane", "-p", "-S", "-")

    def is_whole(frame):
        return "test/scripted" in frame.partition("> 你")[2]

    model.script("很长的回答。" * 12 + "\n\nThe end.")
    command = shlex.join([str(EXECUTABLE), "chat", "Hello"])
    tmux("new-session", "-d", "-x", "120", "-y", "30", "-c", project, command)
    try:
        until(lambda: "The end." in shown())
        tmux("send-keys", "-l", "你")
        # tmux rewraps before it tells the program, so a frame under way would go astray.
        until(lambda: "> 你" in (frame := shown()) and "Esc stops" not in frame and is_whole(frame))
        tmux("resize-window", "-x", "60")
        until(lambda: "─" * 59 in re.findall("─+", shown()) and "─" * 60 not in shown())
        tmux("send-keys", "-l", "好")
        until(lambda: "> 你好" in shown() and re.findall("─+", shown()) == ["─" * 59])
        assert shown().count("The end.") == shown().count(READY) == 1
    finally:
        tmux("kill-server")


def test_a_narrow_table_loses_no_text():
    console = Console(width=60, record=True, file=io.StringIO())
    console.print(Prose(f"|A|B|\n|-|-|\n|{'w' * 90}|{'z' * 50}|"))
    shown = console.export_text()
    assert (shown.count("w"), shown.count("z")) == (90, 50)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_streamed_reply_is_parted_only_between_blocks(size):
    blocks = ["Intro.\n\n", "````md\n```\n\nx\n```\n\n````\n\n", "- a\n\n  more\n\n", "End"]
    whole, reply = "".join(blocks), StreamingReply()
    final = [it for at in range(0, len(whole), size) for it in reply.extend(whole[at : at + size])]
    assert reply.restart(whole) == []
    assert [*final, reply.rest_of(whole)] == blocks
