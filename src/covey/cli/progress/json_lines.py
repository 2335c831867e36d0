"""`--json`: each event as a line, with the id of its session."""

import msgspec

from covey.cli.output import complain, say_json
from covey.cli.progress.view import View
from covey.protocol.events import Event, StatusChanged, ToolResult


class JsonLines(View):
    def __init__(self, session_id: str) -> None:
        self._session_id = session_id

    def show_event(self, event: Event) -> None:
        fields = msgspec.structs.asdict(event)
        if event.parent is None:
            del fields["parent"]
        if event.type == StatusChanged.TYPE and event.expect(StatusChanged).status == "idle":
            fields["totalUsage"] = self.usage
        say_json({"sessionId": self._session_id, **fields})
        if event.type == ToolResult.TYPE and (result := event.expect(ToolResult)).state == "denied":
            complain(f"{result.name}: {result.text}")

    def has_printed(self, answer: str) -> bool:
        return True
