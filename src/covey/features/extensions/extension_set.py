"""All the extensions of one session, in order, and which of them gets a contested name."""

from collections.abc import Callable, Collection
from functools import partial

from msgspec.structs import replace

from covey.extension import events
from covey.extension.errors import BlockedError
from covey.extension.interface import HookName
from covey.extension.link import DeclaredCommand, DeclaredTool
from covey.features.extensions import wording
from covey.features.extensions.binding import Binding, HostParts, PlannedBinding
from covey.features.extensions.instance import Event, Instance
from covey.host.feature import Change, SlashCommand
from covey.protocol.errors import forbidden
from covey.protocol.events import Input
from covey.protocol.extensions import ExtensionProblem
from covey.protocol.methods.extensions import ExtensionInfo, ExtensionTool
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


class ExtensionSet:
    def __init__(
        self, host: HostParts, instances: list[Instance], coveys_tools: Collection[str]
    ) -> None:
        self.host = host
        self.instances = instances
        self.tools: dict[str, tuple[Instance, DeclaredTool]] = {}
        self._commands: dict[str, tuple[Instance, DeclaredCommand]] = {}
        for instance in instances:
            for name, tool in instance.declared.tools.items():
                if name not in coveys_tools and not name.startswith("mcp__"):
                    self.tools.setdefault(name, (instance, tool))
            for name, command in instance.declared.commands.items():
                self._commands.setdefault(name, (instance, command))

    def listens_to(self, name: HookName) -> bool:
        return any(each.declared.hooks_for(name) for each in self.instances)

    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(_about(command), partial(instance.run_command, command.function))
            for instance, command in self._commands.values()
        ]

    async def start(self, session: SessionState) -> None:
        for instance in self.instances:
            await instance.start(Binding(self.host, session))

    async def emit(self, name: HookName, event: Event, bind: Callable[[], Binding]) -> Event:
        for instance in self.instances:
            try:
                event = await instance.emit(name, event, bind)
            except BlockedError as reason:
                message = f"Blocked by the extension {instance.name}. {reason}"
                raise BlockedError(message) from None
        return event

    async def rewrite_input(
        self, session: SessionState, new: Input, planned: list[Change] | None
    ) -> Input:
        """`planned` collects the writes to a session that is not stored yet."""

        def bind() -> Binding:
            if planned is None:
                return Binding(self.host, session, can_ask=False)
            return PlannedBinding(self.host, session, planned)

        try:
            event = await self.emit("input", events.Input(new.text), bind)
            return replace(new, text=event.text)
        except BlockedError as error:
            raise forbidden(str(error), "session", session.session_id) from None

    async def head_moved(self, session: SessionState, previous_head: int) -> None:
        bind = partial(Binding, self.host, session, can_ask=False)
        await self.emit("session_tree", events.SessionTree(session.head, previous_head), bind)

    def load_failures(self) -> list[str]:
        """Any extension that did not load may have been a guard."""
        return [
            wording.load_failure(instance.name, instance.error)
            for instance in self.instances
            if instance.error
        ]

    def warnings(self) -> list[str]:
        """What the person should hear at the start of a turn."""
        warnings = [
            f"{cause} Until then, every call needs approval." for cause in self.load_failures()
        ]
        return warnings + [str(lost) for each in self.instances for lost in self._lost_tools(each)]

    def clear_diagnostics(self, tx: Transaction, session: SessionState) -> None:
        for instance in self.instances:
            instance.clear_diagnostics(tx, session)

    def describe(
        self, tx: Transaction, session: SessionState, coveys_commands: Collection[str]
    ) -> list[ExtensionInfo]:
        return [self._describe(each, tx, session, coveys_commands) for each in self.instances]

    def _describe(
        self,
        instance: Instance,
        tx: Transaction,
        session: SessionState,
        coveys_commands: Collection[str],
    ) -> ExtensionInfo:
        declared = instance.declared
        commands, lost_commands = [], []
        for name, command in declared.commands.items():
            if name in coveys_commands or self._commands.get(name, (None,))[0] is not instance:
                lost_commands.append(command.function.problem(_taken(f"command /{name}")))
            else:
                commands.append(_about(command))
        return ExtensionInfo(
            name=instance.name,
            source=instance.source.kind,
            location=instance.source.shown_location,
            error=instance.error,
            tools=[
                ExtensionTool(name, tool.description, tool.read_only)
                for name, (owner, tool) in self.tools.items()
                if owner is instance
            ],
            commands=commands,
            sections=[section.name for section in declared.sections],
            hooks=list(dict.fromkeys(hook.kind for hook in declared.hooks)),
            diagnostics=[
                *self._lost_tools(instance),
                *lost_commands,
                *instance.diagnostics(tx, session),
            ],
        )

    def _lost_tools(self, instance: Instance) -> list[ExtensionProblem]:
        return [
            tool.function.problem(_taken(f"tool {name}"))
            for name, tool in instance.declared.tools.items()
            if self.tools.get(name) != (instance, tool)
        ]


def _about(command: DeclaredCommand) -> Command:
    return Command(command.function.name, command.description, command.usage)


def _taken(what: str) -> str:
    return f"The {what} is left out, as Covey or an earlier extension has taken its name."
