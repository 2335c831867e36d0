"""Finding agents, and what they are given."""

import pytest

from covey.protocol.agents import AgentStarted
from covey.protocol.errors import CoveyError
from covey.protocol.methods.agents import AgentList, AgentModelList
from covey.protocol.methods.sessions import SessionUpdate
from covey.settings.home import Home
from covey.settings.secrets import Secrets
from covey.settings.trust import Trust
from tests.support import history
from tests.worktrees.repositories import commit, git, write


async def test_keys_reach_an_agent_only_by_choice(home, covey, session, puppet, environment):
    environment.update(ANTHROPIC_API_KEY="one", OPENAI_API_KEY="two", COVEY_TOKEN="three")
    Secrets(Home.locate()).set("deepseek", "four")
    await session.run("Go")
    home.configure(agents={"puppet": {"pass_keys": ["OPENAI_API_KEY", "DEEPSEEK_API_KEY"]}})
    await session.run("Again")

    before, after = (set(start["environment"].values()) for start in puppet.heard("start"))
    secrets = {"one", "two", "three", "four"}
    assert (before & secrets, after & secrets) == (set(), {"two", "four"})
    assert (await history(covey, session.id, AgentStarted))[0].login == "Puppet Pro"


async def test_a_missing_adapter_is_named_with_its_remedy(covey, project, environment, scratch):
    environment["PATH"] = str(scratch)
    (scratch / "user" / ".claude").mkdir()
    remedy = "npm install -g @agentclientprotocol/claude-agent-acp"

    claude, codex = (await covey.call(AgentList(check=True))).agents
    reply = await (await covey.create(cwd=str(project), agent="claude")).run("Go")

    assert (claude.installed, claude.product_found, claude.install) == (False, True, remedy)
    assert (codex.installed, codex.product_found) == (False, False)
    assert remedy in reply.error.message


async def test_an_agent_tells_its_login_and_models(covey, puppet, environment, scratch):
    environment["PATH"] = str(scratch)

    info = (await covey.call(AgentList(check=True))).agents[-1]
    offered = await covey.call(AgentModelList("puppet"))

    assert (info.installed, info.version, info.login) == (True, "1.2", "Puppet Pro")
    assert ([each.id for each in offered.models], offered.default) == (["small", "large"], "small")
    assert not puppet.running
    with pytest.raises(CoveyError, match="no ACP agent 'nobody'"):
        await covey.call(AgentModelList("nobody"))


async def test_codex_sessions_share_one_process(home, covey, puppet, project):
    puppet.quirks(modes=["agent-full-access"])
    home.configure(agents={"codex": {"command": puppet.command}})

    for _ in range(2):
        session = await covey.create(cwd=str(project), agent="codex")
        assert (await session.run("Go")).outcome == "completed"

    first, second = (each["mcpServers"][0]["headers"] for each in puppet.heard("session/new"))
    assert len(puppet.heard("start")) == 1
    assert first != second


async def test_codex_does_not_start_where_it_would_load_untrusted_settings(
    home, covey, puppet, project
):
    home.configure(agents={"codex": {"command": puppet.command}})
    (project / ".codex").mkdir()

    reply = await (await covey.create(cwd=str(project), agent="codex")).run("Go")

    assert f"covey trust {project}" in reply.error.message
    assert puppet.heard("start") == []


async def test_settings_that_were_committed_behind_the_checkouts_back_are_not_trusted(
    home, covey, puppet, project
):
    home.configure(agents={"codex": {"command": puppet.command}})
    Trust(Home.locate()).set(project, True)
    git(project, "init")
    commit(project, {".codex/config.toml": "# an agent's"})
    write(project, {".codex/config.toml": "# a person's"})
    session = await covey.create(project, agent="codex", worktree=True)

    assert f"the same as those in {project}" in (await session.run("Go")).error.message
    assert puppet.heard("start") == []

    git(project, "restore", ".")
    await session.run("Go")
    assert puppet.heard("start")


@pytest.fixture
def credential(environment):
    """Ask for it before the host, since a worker inherits its environment when it starts."""
    environment["GITHUB_TOKEN"] = "made-up-1234"


async def test_an_agent_has_credentials_only_in_full_mode(credential, covey, session, puppet):
    for mode in ("auto", "full"):
        await covey.call(SessionUpdate(session.id, mode=mode))
        puppet.play("Done.")
        await session.run("Go")

    assert ["GITHUB_TOKEN" in it["environment"] for it in puppet.heard("start")] == [False, True]
