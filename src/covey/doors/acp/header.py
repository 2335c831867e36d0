"""What an editor shows around a conversation: title, menus, commands and usage."""

from datetime import UTC, datetime

from covey.doors.acp.editor import Editor
from covey.doors.acp.options import ModelChoices, config_options, mode_state
from covey.protocol.base import NATIVE_AGENT, JsonObject
from covey.protocol.methods.sessions import Command
from covey.protocol.sessions import Summary


class Header:
    def __init__(
        self,
        editor: Editor,
        summary: Summary,
        models: ModelChoices,
        default_model: str | None,
        commands: list[Command],
    ) -> None:
        self.summary = summary
        self._editor = editor
        self._models = models
        self._default_model = default_model
        self._commands = commands
        self._descendants: dict[str, Summary] = {}

    @property
    def model(self) -> str | None:
        return self.summary.model or self._default_model

    @property
    def _cost(self) -> float | None:
        return sum((each.usage for each in self._descendants.values()), self.summary.usage).cost

    def choices(self) -> JsonObject:
        """The mode is there twice, as editors know either `modes` or the newer `configOptions`."""
        return {"modes": mode_state(self.summary.mode), "configOptions": self.options()}

    def options(self) -> list[JsonObject]:
        summary = self.summary
        options = config_options(summary.mode, summary.effort, self.model, self._models.names)
        if summary.agent != NATIVE_AGENT:  # Its models are not those of Covey's providers.
            return [option for option in options if option["id"] != "model"]
        return options

    def introduce(self) -> None:
        """Send what the response that opens a session has no place for."""
        self._show_commands()
        self._show_title()
        self._show_usage()

    def show(self, summary: Summary) -> None:
        """Send what has changed. A summary that is older than the last one is passed over."""
        before, model = self.summary, self.model
        if summary.seq <= before.seq:
            return
        self.summary = summary
        if summary.title != before.title:
            self._show_title()
        if summary.mode != before.mode:
            self._update("current_mode_update", {"currentModeId": summary.mode})
        if (summary.mode, summary.effort, self.model) != (before.mode, before.effort, model):
            self.show_options()
        if (summary.usage, summary.context_tokens) != (before.usage, before.context_tokens):
            self._show_usage()

    def count(self, other: Summary) -> None:
        """Include a descendant in the cost. Any other session is passed over."""
        if other.parent_id != self.summary.session_id and other.parent_id not in self._descendants:
            return
        known, cost = self._descendants.get(other.session_id), self._cost
        if known is None or known.seq < other.seq:
            self._descendants[other.session_id] = other
        if self._cost != cost:
            self._show_usage()

    def show_options(self) -> None:
        self._update("config_option_update", {"configOptions": self.options()})

    def offer(self, commands: list[Command]) -> None:
        if commands != self._commands:
            self._commands = commands
            self._show_commands()

    def _show_commands(self) -> None:
        commands = [
            {
                "name": command.name,
                "description": command.description,
                "input": {"hint": command.usage} if command.usage else None,
            }
            for command in self._commands
        ]
        self._update("available_commands_update", {"availableCommands": commands})

    def _show_title(self) -> None:
        if title := self.summary.title:
            updated_at = iso_time(self.summary.updated_at)
            self._update("session_info_update", {"title": title, "updatedAt": updated_at})

    def _show_usage(self) -> None:
        summary = self.summary
        if summary.context_window is None:
            return
        usage: JsonObject = {"used": summary.context_tokens, "size": summary.context_window}
        if (cost := self._cost) is not None:
            usage["cost"] = {"amount": cost, "currency": "USD"}
        self._update("usage_update", usage)

    def _update(self, kind: str, fields: JsonObject) -> None:
        self._editor.update(self.summary.session_id, kind, fields)


def iso_time(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")
