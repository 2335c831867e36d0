"""The start of a command is nearly all imports, so these tests keep out what it does not need."""

LIBRARIES_FOR_LATER = {
    "PIL",
    "acp",
    "anyio",
    "apprise",
    "bs4",
    "cronsim",
    "jsonschema",
    "mcp",
    "prompt_toolkit",
    "psutil",
    "pydantic",
    "pypdfium2",
    "rich",
    "starlette",
    "tomlkit",
    "uvicorn",
    "yaml",
    "zoneinfo",
}
MOST_OWN_MODULES = 620
"""To stay below it, import a part that few runs need in the function that uses it."""


def imports_of(cli, *args):
    done = cli(*args, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    return {line.rpartition("|")[2].strip() for line in lines}


def test_one_reply_imports_no_library_that_it_does_not_use(cli, model):
    model.script("Hello.")
    imported = imports_of(cli, "run", "hi")
    assert "covey.app" in imported
    assert not imported & LIBRARIES_FOR_LATER
    assert sum(name.startswith("covey.") for name in imported) <= MOST_OWN_MODULES


def test_help_imports_no_host(cli):
    imported = imports_of(cli, "--help")
    assert "covey.cli.embedded" in imported
    assert not imported & {"covey.app", "aiohttp", *LIBRARIES_FOR_LATER}
