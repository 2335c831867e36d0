"""Progress for a pipe or a log: whole lines of text, or of JSON with `--json`."""

import msgspec

from covey.cli.output import complain, note, one_line, say_json
from covey.cli.progress import wording
from covey.cli.progress.view import View
from covey.protocol import events as ev
from covey.protocol.content import Usage
from covey.protocol.events import Event, StatusChanged, ToolResult
from covey.protocol.sessions import Summary

FAILURE_LINES = 5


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


class PlainView(View):
    def __init__(self, session: Summary) -> None:
        self._session_id = session.session_id
        self._subjects: dict[str, str] = {}
        self._possible_answer = ""
        """Held back, as it belongs on standard output if the turn completes with it."""

    def show_event(self, event: ev.Event) -> None:
        payload = event.decode()
        match payload:
            case ev.AssistantMessage():
                self._show_message(payload)
            case ev.ToolStart():
                note(f"> {self._subjects.get(payload.call_id, payload.call_id)}")
            case ev.ToolResult():
                self._show_result(payload)
            case ev.TodoList():
                for todo in payload.todos:
                    note(f"  {wording.TODO_MARKS[todo.state]} {one_line(todo.text)}")
            case ev.TurnEnd() if payload.outcome != "completed":
                self._release_text()
            case ev.StatusChanged(status="waiting_for_children"):
                self._release_text()
            case _:
                self.remark_on(payload)

    def close(self) -> None:
        if self.usage != Usage():
            note(f"{wording.spending(self.usage)} · session {self._session_id}")

    def _show_message(self, message: ev.AssistantMessage) -> None:
        self._release_text()
        self._possible_answer = message.text.strip()
        if message.calls:
            self._release_text()
        self._subjects = {
            call.id: f"{call.name} {wording.subject_of(call)}".strip() for call in message.calls
        }

    def _release_text(self) -> None:
        if self._possible_answer:
            note(self._possible_answer)
        self._possible_answer = ""

    def _show_result(self, result: ev.ToolResult) -> None:
        time = "" if result.duration_ms is None else f" ({wording.duration(result.duration_ms)})"
        lines = [f"{result.state}: {self._subjects.get(result.call_id, result.name)}{time}"]
        if result.change:
            lines += [change.diff.rstrip("\n") for change in result.changes]
            lines += [f"  {line}" for line in wording.last_lines(result.remarks, FAILURE_LINES)]
        elif result.state != "done":
            lines += [f"  {line}" for line in wording.last_lines(result.text, FAILURE_LINES)]
        lines += [f"  {line}" for line in wording.sources_of(result)]
        note("\n".join(lines))
