"""The settings that apply in a folder, as the machine reads them."""

from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.project import claude_settings, layout
from covey.machine.local.project.guarded import GuardedFiles
from covey.protocol.errors import CoveyError
from covey.settings.agent_homes import HOSTS_RESTRICTIONS, home_settings_file
from covey.settings.config import Config
from covey.settings.home import Home
from covey.settings.rule_files import RuleLists, StoredRule, parse_rules, stored_rules
from covey.settings.settings import ConfigLayer, Settings
from covey.settings.storage import read_text


class LocalSettings(Settings):
    """The machine's home, with what projects add to it. Folders are real paths.

    Every method that takes a folder blocks on it, so call it in a thread. In a worker, the home's
    config has no providers.
    """

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.guarded = GuardedFiles(home)

    def config(self, cwd: Path | None = None) -> Config:
        return self.config_with(self.config_layers(cwd) if cwd else [])

    def config_layers(self, cwd: Path) -> list[ConfigLayer]:
        """The accepted config files of the trusted folders around `cwd`, outermost first."""
        return [
            ConfigLayer(folder / name, self.guarded.text(folder, name))
            for folder, name in self.guarded.holding(cwd, [layout.CONFIG])
            if self.trust.is_trusted(folder)
        ]

    def home_rules(self) -> list[StoredRule]:
        """Raises if the file is malformed."""
        return list(map(with_real_folder, self.rules.as_written()))

    def claude_rules(self) -> list[StoredRule]:
        """Those in Claude Code's home, here and on the host. Raises if a file is malformed."""
        files = (home_settings_file(), self.home.path / HOSTS_RESTRICTIONS)
        lists = (claude_settings.rules_in(file, read_text(file), None) for file in files)
        return [rule for rules in lists for rule in rules]

    def project_rules(self, folder: Path, name: str) -> list[StoredRule]:
        """The accepted rules, and the deny and ask rules that commands have added since.

        Raises if the file is malformed: a caller must not take that for "no rules".
        """
        file, text = folder / name, self.guarded.text(folder, name)
        if name == layout.RULES:
            accepted = stored_rules(parse_rules(file, text, RuleLists), folder, file)
        else:
            accepted = claude_settings.rules_in(file, text, folder)
        held = RuleLists(**self.guarded.held(folder, name))
        return [*stored_rules(held, folder, file), *accepted]

    def ignored_project(self, cwd: Path) -> Path | None:
        """The outermost folder with settings that would apply in `cwd` if it were trusted."""
        for folder in self.guarded.folders(cwd):
            if self._holds_gated_settings(folder) and not self.trust.is_trusted(folder):
                return folder
        return None

    def _holds_gated_settings(self, folder: Path) -> bool:
        if self.guarded.version(folder, layout.CONFIG).exists:
            return True
        try:
            rules = (
                rule for name in layout.RULE_FILES for rule in self.project_rules(folder, name)
            )
            return any(rule.effect == "allow" for rule in rules) or any(
                claude_settings.parse_settings(folder / name, self.guarded.text(folder, name)).hooks
                for name in layout.CLAUDE_SETTINGS
            )
        except CoveyError:
            return False  # Trust would not mend the file, and the policy reports it.


def real_path(written: Path) -> Path:
    return written.expanduser().resolve()


def with_real_folder(rule: StoredRule) -> StoredRule:
    return replace(rule, folder=real_path(rule.folder)) if rule.folder else rule
