"""`covey doctor`: what is missing, and how to get it."""

import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click

from covey.cli.embedded import with_client
from covey.cli.group import WRONG_USAGE
from covey.cli.output import say
from covey.client.client import Client
from covey.protocol.errors import CoveyError
from covey.protocol.methods.agents import AgentInfo, AgentList
from covey.protocol.methods.extensions import ExtensionCheck
from covey.protocol.methods.folders import FolderLanguageServers
from covey.protocol.methods.host import HostDescribe
from covey.protocol.methods.mcp import McpList
from covey.protocol.methods.providers import ModelList, ProviderInfo, ProviderList
from covey.protocol.methods.sessions import SessionSearch
from covey.protocol.methods.settings import Defaults, RuleInfo, RuleList, SettingsGet
from covey.protocol.methods.setup import SetupGet, SetupItem
from covey.settings.home import Home
from covey.store.upkeep import find_damage
from covey.version import VERSION

State = Literal["ok", "warning", "problem"]

MODELS_NAMED = 5
NEEDS_SQLITE = "Use a Python whose SQLite has FTS5, such as that of python.org or your system."
EVERY_CALL_ASKS = "Until then, every call needs approval."

SETUP_TOPICS = {
    "instructions": "prompt",
    "skill": "skills",
    "command": "commands",
    "role": "roles",
    "rules": "rules",
    "hook": "hooks",
}

PROGRAMS: list[tuple[str, str, State, str]] = [
    ("bash", "bash", "problem", "Commands cannot run"),
    ("git", "git", "warning", "Agents cannot work with repositories"),
]
"""Each with its package, and what it means to be without it."""


@dataclass(frozen=True)
class Finding:
    state: State
    topic: str
    text: str

    def __str__(self) -> str:
        return f"{self.state:8} {self.topic:8} {self.text}"


@click.command(short_help="Say what is missing, and how to get it.")
def doctor() -> int:
    """Check the installation, the database, the settings and the model.

    It asks the model's provider for its list of models, which costs nothing. The exit code is 2
    if there is a problem, and 0 if there are only warnings.
    """
    findings = [Finding("ok", "python", f"{platform.python_version()}, with Covey {VERSION}")]
    try:
        if damage := find_damage(Home.locate().database):
            findings.append(Finding("problem", "home", damage))
        else:
            findings += with_client(_check_host)
    except ImportError as error:
        findings.append(Finding("problem", "python", f"{error}. {NEEDS_SQLITE}"))
    except CoveyError as error:
        if "fts5" in error.message.lower():
            findings.append(Finding("problem", "sqlite", f"It has no FTS5. {NEEDS_SQLITE}"))
        else:
            findings.append(Finding("problem", "home", error.message))
    findings += _check_programs()
    say("\n".join(map(str, findings)))
    return WRONG_USAGE if any(finding.state == "problem" for finding in findings) else 0


async def _check_host(client: Client) -> list[Finding]:
    await client.call(SessionSearch("covey", 1))
    findings = [
        Finding("ok", "sqlite", "Full-text search (FTS5) works."),
        Finding("ok", "home", str(Home.locate().path)),
    ]
    try:
        defaults = await client.call(SettingsGet("."))
        findings.append(_check_config(Path(defaults.config_file)))
        findings += await _check_model(client, defaults)
        agents = (await client.call(AgentList(".", check=True))).agents
        findings += map(_check_agent, agents)
        findings += await _check_rules(client)
        findings += await _check_setup(client)
        findings += await _check_extensions(client)
        findings += await _check_mcp_files(client)
        findings += await _check_language_servers(client)
    except CoveyError as error:
        findings.append(Finding("problem", "config", error.message))
    sandbox = (await client.call(HostDescribe())).sandbox
    if sandbox.network_problem:
        advice = "Commands ask first, unless sandbox.network is set in config.toml."
        findings.append(Finding("warning", "network", f"{sandbox.network_problem} {advice}"))
    if sandbox.available:
        return [*findings, Finding("ok", "sandbox", "Commands run in a sandbox in mode auto.")]
    return [*findings, Finding("warning", "sandbox", f"Commands ask first. {sandbox.reason}")]


def _check_config(file: Path) -> Finding:
    return Finding("ok", "config", str(file) if file.exists() else f"{file} does not exist yet.")


async def _check_model(client: Client, defaults: Defaults) -> list[Finding]:
    model = defaults.model or ""
    name, _, model_id = model.partition("/")
    if not model_id:
        fault = f"{model!r} names no provider." if model else "None is set up."
        fix = (
            f'Put model = "PROVIDER/MODEL" in {defaults.config_file} and set the '
            "provider's key, such as ANTHROPIC_API_KEY; or run `covey web`."
        )
        return [Finding("problem", "model", f"{fault} {fix}")]

    providers = {each.name: each for each in (await client.call(ProviderList())).providers}
    if name not in providers:
        return [await _check_unlisted_provider(client, name, model)]
    key = _check_key(providers[name])
    if key.state == "problem":
        return [key]
    return [key, await _ask_provider(client, name, model)]


async def _check_unlisted_provider(client: Client, name: str, model: str) -> Finding:
    """A provider is unlisted if it is incomplete, defined only by a project, or not defined."""
    try:
        return await _ask_provider(client, name, model)
    except CoveyError:
        if (await client.call(SettingsGet())).model != model:
            return Finding("warning", "model", f"{model} is this project's, and was not tried.")
        fix = f"Add [providers.{name}] to config.toml, or name another."
        return Finding("problem", "model", f"There is no provider {name!r}. {fix}")


def _check_key(provider: ProviderInfo) -> Finding:
    variable = provider.key_variable
    texts = {
        "stored": "It is stored in the home.",
        "environment": f"It comes from {variable}.",
        "command": "It comes from api_key_command.",
        "not-needed": f"{provider.name} needs none.",
        "missing": f"{provider.name} has none. Set {variable}, or enter it in `covey web`.",
    }
    return Finding("problem" if provider.key == "missing" else "ok", "key", texts[provider.key])


async def _ask_provider(client: Client, name: str, model: str) -> Finding:
    listed = await client.call(ModelList(name))
    if name in listed.errors:
        return Finding("problem", "model", listed.errors[name])
    offered = [each.id for each in listed.models]
    if model in offered:
        return Finding("ok", "model", model)
    # Aliases work without being listed, so this is no proof of a mistake.
    some = ", ".join(offered[:MODELS_NAMED]) or "none"
    return Finding("warning", "model", f"{name} does not list {model}. It lists {some}.")


async def _check_rules(client: Client) -> list[Finding]:
    try:
        rules = (await client.call(RuleList("."))).rules
    except CoveyError as error:
        return [Finding("problem", "rules", error.message)]
    faults = [_faulty_rule(rule) for rule in rules if rule.error]
    return faults or [Finding("ok", "rules", f"Permission rules: {len(rules)}.")]


def _faulty_rule(rule: RuleInfo) -> Finding:
    name = f"The {rule.effect} rule {rule.rule!r}" + (f" of {rule.folder}" if rule.folder else "")
    cause = str(rule.error).rstrip(".")
    if rule.effect == "allow":
        return Finding("warning", "rules", f"{name} is ignored: {cause}.")
    return Finding("problem", "rules", f"{name} must be mended: {cause}. {EVERY_CALL_ASKS}")


async def _check_setup(client: Client) -> list[Finding]:
    report = await client.call(SetupGet("."))
    findings = []
    for kind, topic in SETUP_TOPICS.items():
        if items := [item for item in report.loaded if item.kind == kind]:
            by_name = kind in ("skill", "command", "role")
            names = ", ".join(it.name if by_name else _with_file(it) for it in items)
            tokens = sum(item.tokens for item in items)
            cost = f" About {tokens:,} tokens in each request." if tokens else ""
            findings.append(Finding("ok", topic, f"{names}.{cost}"))
    for each in report.left_out:
        if each.file:  # The others are faults of rules, which have a check of their own.
            findings.append(Finding("warning", "left out", f"{each.file}: {each.why}"))
    return findings


def _with_file(item: SetupItem) -> str:
    return item.file if item.kind == "instructions" else f"{item.name} ({item.file})"


async def _check_extensions(client: Client) -> list[Finding]:
    health = await client.call(ExtensionCheck("."))
    faults = [Finding("problem", "ext", f"{cause} {EVERY_CALL_ASKS}") for cause in health.failures]
    return faults or (
        [Finding("ok", "ext", f"Extensions: {health.count}.")] if health.count else []
    )


async def _check_mcp_files(client: Client) -> list[Finding]:
    """Sessions work without MCP servers, so a faulty entry is only a warning."""
    found = await client.call(McpList(cwd="."))
    faults = [
        f"{each.server} in {each.file}: {each.reason}" if each.server else each.reason
        for each in found.rejected
    ]
    sound = Finding("ok", "mcp", f"Servers: {len(found.servers)}. `covey mcp list` tries them.")
    return [Finding("warning", "mcp", fault) for fault in faults] or [sound]


async def _check_language_servers(client: Client) -> list[Finding]:
    """Covey works without language servers, so a faulty one is only a warning."""
    has_sandbox = (await client.call(HostDescribe())).sandbox.available
    limit = "" if has_sandbox else " With no sandbox here, it runs only in mode full."
    findings = []
    for server in (await client.call(FolderLanguageServers("."))).servers:
        text = server.reason or f"{server.program}, for {' '.join(server.suffixes)}.{limit}"
        state: State = "warning" if server.is_fault else "ok"
        findings.append(Finding(state, "lsp", f"{server.name}: {text}"))
    return findings


def _check_agent(agent: AgentInfo) -> Finding:
    """Covey works without other agents, so a faulty one is only a warning."""
    name, title = agent.name, agent.title
    if agent.error:
        return Finding("warning", name, agent.error)
    if agent.installed:
        keys = ", ".join(agent.passed_keys)
        login = agent.login or (f"given {keys}" if keys else "its own")
        return Finding("ok", name, f"{title} is ready. Login: {login}.")
    if agent.install is None:
        fix = f"Check `command` in [agents.{name}]."
        return Finding("warning", name, f"{title} was not found. {fix}")
    if agent.product_found:
        fix = f"Run `{agent.install}`."
        return Finding("warning", name, f"{title} is here, but its adapter is not. {fix}")
    return Finding("ok", name, f"{title} is not installed. To use it, run `{agent.install}`.")


def _check_programs() -> Iterator[Finding]:
    installer = "brew" if sys.platform == "darwin" else "apt"
    for program, package, severity, consequence in PROGRAMS:
        if path := shutil.which(program):
            yield Finding("ok", program, path)
        else:
            fix = f"Install {package}, as with `{installer} install {package}`."
            yield Finding(severity, program, f"Not found. {consequence}. {fix}")
