"""Listing and checking permission rules for the person."""

from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.rules import Rules
from covey.machine.local.paths import spell
from covey.machine.local.policy.rules import check_rule, is_passed_over, rule_error
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings, real_path, with_real_folder
from covey.protocol.errors import CoveyError
from covey.protocol.methods.settings import Effect, RuleInfo
from covey.settings.agent_homes import home_settings_file
from covey.settings.rule_files import StoredRule


class LocalRules(Rules):
    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings

    async def describe(self, of_home: list[StoredRule], cwd: Path | None) -> list[RuleInfo]:
        def describe() -> list[RuleInfo]:
            rules = [_describe(with_real_folder(rule), editable=True) for rule in of_home]
            rules += self._of_claudes_home()
            for folder in self._settings.guarded.folders(cwd) if cwd else []:
                for name in layout.RULE_FILES:
                    rules += self._of_project(folder, name)
            return rules

        return await in_thread(describe)

    async def check(self, effect: Effect, rules: dict[str, str]) -> None:
        for field, rule in rules.items():
            await in_thread(check_rule, rule, field, effect)  # Parsing may resolve a path.

    async def leading_to(self, folder: Path, names: list[str]) -> list[str]:
        return await in_thread(lambda: [name for name in names if real_path(Path(name)) == folder])

    def _of_claudes_home(self) -> list[RuleInfo]:
        try:
            stored = self._settings.claude_rules()
        except CoveyError as error:
            name = spell(home_settings_file())
            return [RuleInfo("deny", name, None, editable=False, error=error.message)]
        return [_describe(rule, editable=False) for rule in stored if not is_passed_over(rule)]

    def _of_project(self, folder: Path, name: str) -> list[RuleInfo]:
        try:
            stored = self._settings.project_rules(folder, name)
        except CoveyError as error:
            return [RuleInfo("deny", name, str(folder), editable=False, error=error.message)]
        rules = [_describe(rule, editable=False) for rule in stored if not is_passed_over(rule)]
        if not self._settings.trust.is_trusted(folder):
            for rule in rules:
                if rule.effect == "allow" and rule.error is None:
                    rule.error = "the folder is not trusted"
        return rules


def _describe(rule: StoredRule, *, editable: bool) -> RuleInfo:
    folder = None if rule.folder is None else str(rule.folder)
    return RuleInfo(rule.effect, rule.text, folder, editable, rule_error(rule.text, rule.effect))
