"""Settings, rules and folders through the method table."""

import os

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.methods.folders import FolderFind, FolderGet, FolderTrust
from covey.protocol.methods.settings import (
    RuleAdd,
    RuleList,
    RuleRemove,
    SettingsGet,
    SettingsUpdate,
)


def listed(answer):
    return [(rule.effect, rule.rule, rule.folder) for rule in answer.rules]


async def test_updated_defaults_reach_new_sessions(covey, project):
    defaults = await covey.call(SettingsUpdate(mode="plan", effort="low"))
    assert (defaults.model, defaults.mode, defaults.effort) == ("test/scripted", "plan", "low")
    assert (await (await covey.create(project)).summary()).mode == "plan"


async def test_a_model_of_an_unknown_provider_is_not_saved(covey):
    with pytest.raises(CoveyError, match="nowhere"):
        await covey.call(SettingsUpdate(model="nowhere/model"))
    assert (await covey.call(SettingsGet())).model == "test/scripted"


async def test_rules_are_added_replaced_and_removed_around_comments(covey, home, project):
    file, folder = home.path / "rules.toml", str(project)
    file.write_text('# Mine\ndeny = ["read(.env)"]  # always\n')
    for _ in range(2):
        await covey.call(RuleAdd("allow", "bash(make *)", folder))
    answer = await covey.call(RuleAdd("allow", "bash(make test)", folder, replaces="bash(make *)"))
    assert listed(answer) == [("deny", "read(.env)", None), ("allow", "bash(make test)", folder)]

    project.rmdir()
    answer = await covey.call(RuleRemove("allow", "bash(make test)", folder))
    assert listed(answer) == [("deny", "read(.env)", None)]
    assert file.read_text().startswith('# Mine\ndeny = ["read(.env)"]  # always\n')
    with pytest.raises(CoveyError) as caught:
        await covey.call(RuleRemove("allow", "read(.env)"))
    assert caught.value.code == "not-found"


async def test_a_bad_rule_is_refused_or_listed_with_its_cause(covey, home):
    with pytest.raises(CoveyError) as caught:
        await covey.call(RuleAdd("allow", "bash(a && b)"))
    assert (caught.value.code, caught.value.details.field) == ("invalid", "$.rule")

    (home.path / "rules.toml").write_text('allow = ["bash(ls)", "bash(ls", 7]')
    rules = (await covey.call(RuleList())).rules
    assert [bool(rule.error) for rule in rules] == [False, True, True]
    assert len((await covey.call(RuleRemove("allow", "7"))).rules) == 2


async def test_trust_lets_a_projects_settings_load(covey, project):
    (project / ".covey").mkdir()
    (project / ".covey/config.toml").write_text('mode = "plan"')
    (project / ".covey/rules.toml").write_text('allow = ["bash(make)"]')
    path = str(project)
    assert (await covey.call(FolderGet(path))).needs_trust
    assert (await covey.call(SettingsGet(path))).mode == "full"
    (rule,) = (await covey.call(RuleList(path))).rules
    assert (rule.editable, rule.error) == (False, "the folder is not trusted")

    folder = await covey.call(FolderTrust(path))
    assert (folder.trusted, folder.needs_trust) == (True, False)
    assert (await covey.call(SettingsGet(path))).mode == "plan"
    assert (await covey.call(RuleList(path))).rules[0].error is None


async def test_folders_are_browsed_and_searched(covey, project):
    for name in ("b", "A", "文档"):
        (project / name).mkdir()
    (project / "b" / "main.py").touch()
    os.symlink("loop", project / "loop")
    folder = await covey.call(FolderGet(str(project / "b" / "..")))
    assert (folder.path, folder.parent) == (str(project), str(project.parent))
    assert folder.folders == ["A", "b", "文档"]
    assert (await covey.call(FolderGet("/"))).parent is None
    assert (await covey.call(FolderFind(str(project), "main"))).paths == ["b/main.py"]
    with pytest.raises(CoveyError, match="not a folder"):
        await covey.call(FolderGet(str(project / "b" / "main.py")))
