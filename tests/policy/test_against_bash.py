"""The shell reader and the judge are checked against bash itself, on scripts with random damage."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covey.machine.local.boundaries import Boundaries
from covey.machine.local.policy.commands import CommandJudge
from covey.machine.local.policy.paths import PathJudge
from covey.machine.local.policy.rules import Rule, RuleBook
from covey.machine.local.policy.shell_syntax import parse
from covey.machine.local.policy.wrappers import forms
from covey.settings.home import Home

SCRIPTS = [
    "a x | b y",
    "a 'x; b' \"y | b\" # b",
    "a <<E | b\nx\nE\nb y",
    "a <<-E\n\tx $v\n\tE\nb",
    "a <<'E' >f\nx\nE\nb",
    "a \"$(b x)\" 'y' >f 2>&1; b",
    "a ${v:-x} `b` && b x",
    "for i in x y; do a $i; done; b",
    "v=x a # x\nb",
    "{ a; b; } >f; (b x)",
]
DAMAGE = [
    *("a", " b", " ", ";", "\n", "\t", "\r", "|", "&&", "(", ")", "`", '"', "'", "\\", "\\\n", "#"),
    *("$", "$(b)", "`b`", "${v:-", "{", "}", ",", "<<E\n", "\nE\n", "E", ">f", " 2>f ", ">&", "="),
    *("é", "\xa0", "^"),
]
RECORDER = """
a() { local IFS=$'\\1'; printf 'a\\1%s\\0' "$*" >>"$LOG"; }
b() { local IFS=$'\\1'; printf 'b\\1%s\\0' "$*" >>"$LOG"; }
"""


@st.composite
def damaged_scripts(draw):
    script = draw(st.sampled_from(SCRIPTS))
    for piece in draw(st.lists(st.sampled_from(DAMAGE), max_size=3)):
        place = draw(st.integers(0, len(script)))
        script = script[:place] + piece + script[place:]
    return script


@settings(
    derandomize=True,
    database=None,
    max_examples=300,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(damaged_scripts())
def test_whatever_bash_runs_or_writes_was_foreseen_and_judged(tmp_path, text):
    script = parse(text)
    folder = Path(tempfile.mkdtemp(dir=tmp_path)).resolve()
    a_is_enough = judged(script, folder, "allow", "bash(a *)").is_granted()
    b_is_caught = judged(script, folder, "deny", "bash(b *)").objection() is not None
    if not script.understood:
        assert (a_is_enough, b_is_caught) == (False, True)
        return
    log, recorder = folder.with_suffix(".log"), tmp_path / "recorder"
    log.touch()
    recorder.write_text(RECORDER)
    environment = {"PATH": str(folder), "BASH_ENV": str(recorder), "LOG": str(log)}
    bash = [shutil.which("bash"), "-c", text]
    subprocess.run(bash, cwd=folder, env=environment, input=b"", capture_output=True)

    for record in log.read_bytes().decode().split("\0")[:-1]:
        words = [word for word in record.split("\1") if word]
        assert any(foresees(form, words) for form in forms(script)), words
        if words[0] == "b":
            assert (a_is_enough, b_is_caught) == (False, True)
    made = {file.name for file in folder.iterdir()}
    written = {word.text for word in script.writes}
    assert None in written or made <= written
    assert not (made and a_is_enough)


def judged(script, folder, effect, rule):
    """In `ask` mode, under that one rule."""
    rules = RuleBook(folder, [Rule.parse(effect, rule, folder, folder)])
    paths = PathJudge(rules, Boundaries(folder, Home.locate(), "session"), "ask")
    return CommandJudge(script, paths, outside_sandbox=False, reads_are_free=False)


def foresees(form, words):
    form = [word for word in form if word != ""]
    if None not in form:
        return form == words
    known = form.index(None)
    return form[:known] == words[:known]
