"""Permission rules, as the machine's policy understands them. Only the host saves any."""

from pathlib import Path

from covey.machine.rpc import Interface
from covey.protocol.methods.settings import Effect, RuleInfo
from covey.settings.rule_files import StoredRule


class Rules(Interface):
    async def describe(self, of_home: list[StoredRule], cwd: Path | None) -> list[RuleInfo]:
        """The home's rules and then those of the projects around `cwd`, each with its fault."""
        raise NotImplementedError

    async def check(self, effect: Effect, rules: dict[str, str]) -> None:
        """Raises `invalid` for a malformed rule. The keys are the fields that gave the rules."""

    async def leading_to(self, folder: Path, names: list[str]) -> list[str]:
        """Those of these names, from the home's rules.toml, that lead to the real path `folder`."""
        raise NotImplementedError
