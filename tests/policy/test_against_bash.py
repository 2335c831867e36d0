"""The shell reader is checked against bash itself, on scripts with random damage."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covey.tools.policy.patterns import CommandPattern
from covey.tools.policy.shell_syntax import parse
from covey.tools.policy.wrappers import forms

SCRIPTS = [
    "a x | b y",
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
    max_examples=400,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(damaged_scripts())
def test_whatever_bash_runs_or_writes_was_foreseen(tmp_path, text):
    script = parse(text)
    if not script.understood:
        assert any(map(CommandPattern("a *").may_match, forms(script)))
        return
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    log, recorder = folder.with_suffix(".log"), tmp_path / "recorder"
    log.touch()
    recorder.write_text(RECORDER)
    environment = {"PATH": str(folder), "BASH_ENV": str(recorder), "LOG": str(log)}
    bash = [shutil.which("bash"), "-c", text]
    subprocess.run(bash, cwd=folder, env=environment, input=b"", capture_output=True)

    for record in log.read_bytes().decode().split("\0")[:-1]:
        words = [word for word in record.split("\1") if word]
        assert any(foresees(form, words) for form in forms(script)), words
    written = {word.text for word in script.writes}
    assert None in written or {file.name for file in folder.iterdir()} <= written


def foresees(form, words):
    form = [word for word in form if word != ""]
    if None not in form:
        return form == words
    known = form.index(None)
    return form[:known] == words[:known]
