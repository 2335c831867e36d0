"""The files that the manual has people write, read as Covey reads them."""

import json
import tomllib
from pathlib import Path

import pytest

from covey import CoveyError
from covey.protocol.methods.mcp import McpAdd, McpList
from covey.protocol.methods.settings import RuleList, SettingsGet
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.testing import Calls, call
from tests.docs.manual import EXAMPLES, find, runs, runs_each
from tests.worktrees.repositories import write

RULES = find("rules.md", "deny = [")


@runs_each([each for each in EXAMPLES if each.language == "toml" and each != RULES])
def test_each_value_of_a_config_file_takes_effect(home, text):
    home.config_file.write_text(text)
    assert_holds(Settings(Home(home.path)).config(), tomllib.loads(text))


def assert_holds(loaded, written):
    if not isinstance(written, dict):
        assert loaded == written
        return
    for key, value in written.items():
        assert_holds(loaded[key] if isinstance(loaded, dict) else getattr(loaded, key), value)


@runs("settings.md", config="[limits]", message="Did you mean")
async def test_a_misspelled_key_is_reported_as_shown(covey, home, config, message):
    home.config_file.write_text(config.replace("base_url", "baseurl"))
    with pytest.raises(CoveyError) as refusal:
        await covey.call(SettingsGet())
    shown = message.replace("/home/you/.local/share/covey", str(home.path))
    assert refusal.value.message == shown.strip()


@runs_each([RULES])
async def test_the_rules_are_valid_and_bind_an_agent(covey, home, use_tool, project, text):
    home.path.joinpath("rules.toml").write_text(text)
    assert {rule.error for rule in (await covey.call(RuleList())).rules} == {None}
    write(project, {".env": "a secret"})
    assert "read(.env)" in (await use_tool("read", path=".env")).text


@runs("mcp.md", text="mcpServers")
async def test_the_list_of_servers_is_accepted(covey, home, environment, text):
    environment["DB_URL"] = "sqlite://"
    home.path.joinpath("mcp.json").write_text(text)
    listed = await covey.call(McpList())
    assert listed.rejected == []
    assert [each.transport for each in listed.servers] == ["stdio", "http"]


@runs("mcp.md", entry="clientId")
async def test_a_registered_oauth_client_is_accepted(covey, environment, entry):
    await covey.call(McpAdd("tracker", json.loads(entry)))
    (without_secret,) = (await covey.call(McpList())).rejected
    assert "TRACKER_SECRET" in without_secret.reason
    environment["TRACKER_SECRET"] = "a secret"
    assert [each.server for each in (await covey.call(McpList())).servers] == ["tracker"]


@runs("instructions.md", skill="name: release")
async def test_the_skill_is_listed_and_then_loaded(use_tool, model, project, skill):
    write(project, {".agents/skills/release/SKILL.md": skill})
    assert "Update CHANGELOG.md" in (await use_tool("skill", name="release")).text
    assert "publish a new version" in model.requests[0].system
    assert "CHANGELOG.md" not in model.requests[0].system


@runs("instructions.md", role="mode: plan")
def test_the_role_has_its_prompt_and_only_its_tools(enter, model, project, role):
    write(project, {".covey/agents/auditor.md": role})
    model.script("Sound.")
    assert enter('covey run --role auditor "Check the upload handler"').out == "Sound.\n"
    assert "Follow each input" in model.requests[0].system
    assert len(model.requests[0].body["tools"]) == 3


@runs("instructions.md", settings='"hooks"')
async def test_claude_codes_settings_deny_and_check(session, model, project, settings):
    write(Path.home(), {".claude/settings.json": settings})
    write(project, {".env": "A=b", "Makefile": "check:\n\ttest -e seen || ! touch seen\n"})
    model.script(Calls(call("read", path=".env")), "Done.", "Checked.")
    assert (await session.run("Go")).text == "Checked."
    assert "denies this" in repr(model.requests[1].body)


@runs("instructions.md", template="argument-hint")
def test_the_template_is_a_prompt_of_covey_run(enter, model, project, template):
    write(project, {".covey/prompts/review.md": template})
    model.script("Fine.")
    assert enter("""covey run '/review app.py "error handling"'""").out == "Fine.\n"
    assert model.requests[0].prompt == "Review app.py, and look hardest at error handling."


@runs("tools.md", patch="*** Begin Patch")
async def test_the_patch_applies(patch, use_tool, project):
    (project / "app.py").write_text('def greet():\n    print("Hi")\n')
    (project / "old.py").touch()
    assert (await use_tool("apply_patch", input=patch)).state == "done"
    assert sorted(path.name for path in project.iterdir()) == ["NOTES.md", "main.py"]
    assert (project / "main.py").read_text() == 'def greet():\n    print("Hello")\n'
