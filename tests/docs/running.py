"""Running an example as it stands, and comparing what it prints with the manual."""

import ast
import inspect
import re
import subprocess


def bash(*commands):
    """Runs the commands in one shell, and gives what they print. None may fail."""
    shell = ["bash", "-euo", "pipefail", "-c", "\n".join(commands)]
    done = subprocess.run(shell, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def run_fragment(source, **names):
    """Runs Python that awaits outside any function, and gives its variables."""
    code = compile(source, "<manual>", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.isawaitable(running := eval(code, names)):
        await running
    return names


def masked(text):
    """Without the ids and numbers, which differ from run to run."""
    return re.sub(r"\b[0-9a-f]{16}\b|\d[\d,.]*(?: m?s\b)?", "#", text).strip()
