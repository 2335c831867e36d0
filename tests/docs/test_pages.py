"""What holds for every page: its examples are run, its commands exist, its links lead somewhere."""

import re
import shlex
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import click

from covey.cli import group
from covey.protocol.methods.sessions import SessionCommands
from tests.docs.manual import EXAMPLES, PAGES, ROOT, TESTED, find, inline_parts

NOT_RUN = [
    ("architecture.md", "flowchart", "It is a diagram"),
    ("README.md", "make run", "It installs from the registries"),
    ("README.md", "make test", "It is this suite"),
    ("README.md", "covey demo", "It serves until stopped; tests/web/test_demo.py goes through it"),
    ("README.md", "--agent codex", "It needs Codex, which `make test-real` runs"),
    ("README.md", "covey chat", "It needs a terminal; tests/cli/test_chat.py gives it one"),
    ("tour.md", "pipx install", "It installs from the registries"),
    ("tour.md", "covey demo", "It serves until stopped; tests/web/test_first_minute.py uses it"),
    ("agents.md", "--agent claude", "It needs Claude Code, which `make test-real` runs"),
    ("agents.md", "claude-agent-acp", "It needs the npm registry"),
    ("agents.md", "codex-acp", "It needs the npm registry"),
    ("editors.md", '"type": "custom"', "It needs Zed"),
    ("editors.md", '{ "command": "/path', "It needs a JetBrains IDE"),
    ("editors.md", "acp_providers", "It needs Neovim"),
    ("editors.md", "acpx", "It needs the npm registry; `make test-real` runs acpx"),
    ("machines.md", "--ssh me@", "It needs another machine; `make test-real` runs an sshd"),
    ("machines.md", "--machine box -C", "It needs that machine; tests/machine has one of its own"),
    ("machines.md", "add-pool", "It needs a Ray cluster, which `make test-real` starts"),
    ("machines.md", "--machine pool", "It needs a Ray cluster, which `make test-real` starts"),
    ("machines.md", "kind: RayCluster", "It needs Kubernetes"),
    ("mcp.md", "covey mcp login", "It needs a hosted server and a browser"),
    ("remote-access.md", "proxy_pass", "It needs nginx"),
    ("remote-access.md", "reverse_proxy", "It needs Caddy"),
    ("remote-access.md", "[Unit]", "It needs systemd"),
    ("remote-access.md", "systemctl", "It needs systemd"),
    ("remote-access.md", "loginctl", "It needs systemd"),
    ("remote-access.md", "journalctl", "It needs systemd"),
    ("contributing.md", "uv build", "It installs from the registries"),
    ("contributing.md", "harbor@", "It needs Docker and a provider's key"),
    ("teams.md", "mcpServers", "It is another agent's file; tests/teams runs `covey mcp serve`"),
]


def test_each_example_is_either_run_or_listed_with_the_reason():
    for file in Path(__file__).parent.glob("test_*.py"):
        import_module(f"tests.docs.{file.stem}")
    listed = {find(page, phrase) for page, phrase, _reason in NOT_RUN}
    assert set(EXAMPLES) - TESTED == listed


def test_each_command_line_names_commands_and_options_that_exist():
    lines = [each.text for each in EXAMPLES if each.language == "sh" and "|" not in each.text]
    lines += [code.content for file in PAGES for code in inline_parts(file, "code_inline")]
    lines = {line for line in lines if line.startswith("covey ")} - {"covey -p"}
    assert lines
    assert {line: error for line in lines if (error := usage_error(line))} == {}


def usage_error(line):
    """A line in a sentence may have [optional parts] and PLACEHOLDERS, or leave out arguments."""
    _, *words = shlex.split(re.sub(r"[][]", "", line), comments=True)
    command = group.covey
    try:
        while isinstance(command, click.Group) and words:
            _, command, words = command.resolve_command(click.Context(command), words)
        with suppress(click.BadParameter, click.BadOptionUsage, click.exceptions.NoArgsIsHelpError):
            command.make_context(line, words)
    except click.UsageError as error:
        return error.format_message()
    return None


async def test_each_slash_command_is_listed(covey, session):
    codes = inline_parts(ROOT / "docs/reference/cli.md", "code_inline")
    commands = (await covey.call(SessionCommands(session.id))).commands
    assert {f"/{command.name}" for command in commands} <= {code.content for code in codes}


def test_each_relative_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{file.name}: {target.name}#{anchor}"
        for file in PAGES
        for target, anchor in links(file)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_and_the_index_lead_to_every_page():
    readme, index = ROOT / "README.md", ROOT / "docs/README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}
    assert set(PAGES) - {target for target, _ in links(index)} == {readme, index}


def links(file):
    addresses = [link.attrs["href"] for link in inline_parts(file, "link_open")]
    addresses += [image.attrs["src"] for image in inline_parts(file, "image")]
    for address in map(urlsplit, addresses):
        if not address.scheme:
            yield (file.parent / (address.path or file.name)).resolve(), address.fragment


@cache
def anchors(file):
    """As GitHub makes them of the headings."""
    pairs = pairwise(PAGES[file])
    titles = [text.content for opening, text in pairs if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
