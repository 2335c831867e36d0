"""What must hold after a storm. It reads the database itself, and trusts none of Covey's logic."""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from tests.chaos.plans import LEDGER

TEAM_TOOLS = ("create_session", "send_message", "stop_session", "run_script", "list_sessions")


class Audit:
    def __init__(self, database, project, acknowledged, orphans):
        self._database = database
        self._acknowledged = acknowledged
        self._orphans = orphans
        ledger = project / LEDGER
        self._marks = Counter(ledger.read_text().split() if ledger.exists() else [])
        self._logs = defaultdict(list)
        for session_id, body in self._rows("SELECT session_id, body FROM events ORDER BY position"):
            self._logs[session_id].append(json.loads(body))
        rows = self._rows("SELECT id, state FROM sessions")
        self._states = {session_id: json.loads(state) for session_id, state in rows}

    def violations(self):
        found = [*self._database_is_sound(), *self._prompts_are_kept(), *self._effects_are_single()]
        found += [f"an orphan: {command}" for command in self._orphans]
        found += [f"{each} is back" for each in self._acknowledged.deleted & self._logs.keys()]
        for session_id in self._logs:
            for check in (
                self._calls_have_true_results,
                self._requests_have_one_reply,
                self._requests_have_one_answer,
                self._idle_is_true,
                self._replies_are_not_early,
                self._stopped_stays_stopped,
                self._nothing_is_stuck,
            ):
                found += [f"{session_id}: {violation}" for violation in check(session_id)]
        return found

    def tally(self):
        """What the storm amounted to."""
        events = [event for log in self._logs.values() for event in log]
        counts = Counter(sessions=len(self._logs), effects=self._marks.total())
        for event in events:
            match event["type"], event["data"]:
                case "reply/sent", {"outcome": outcome}:
                    counts[f"replies {outcome}"] += 1
                case "tool/result", {"name": name, "state": state}:
                    counts[f"{name} {state}"] += 1
                case "ask/requested", _:
                    counts["asks"] += 1
                case "reply/awaited", {"isRenewed": True}:
                    counts["renewed requests"] += 1
                case "reply/awaited", {"isQuestion": True}:
                    counts["questions"] += 1
                case "session/stopped", {"by": by}:
                    counts[f"stops by {by}"] += 1
                case "goal/changed", {"goal": {"state": state}} if state != "active":
                    counts[f"goals {state}"] += 1
                case "input/queued", {"input": {"sender": {"outcome": "deleted"}}}:
                    counts["replies deleted"] += 1
        return dict(sorted(counts.items()))

    def _database_is_sound(self):
        if (verdict := self._rows("PRAGMA integrity_check")) != [("ok",)]:
            yield f"damaged database: {verdict}"
        for row in self._rows("PRAGMA foreign_key_check"):
            yield f"dangling row: {row}"
        for row in self._rows("SELECT * FROM claims"):
            yield f"a claim is left: {row}"
        for session_id, log in self._logs.items():
            if [event["seq"] for event in log] != list(range(1, len(log) + 1)):
                yield f"{session_id}: a gap in the log"

    def _prompts_are_kept(self):
        for session_id, text in self._acknowledged.prompts:
            if session_id in self._acknowledged.deleted:
                continue
            queued = [new["input"]["text"] for new in self._data(session_id, "input/queued")]
            if queued.count(text) != 1:
                yield f"the prompt {text!r} was stored {queued.count(text)} times"

    def _effects_are_single(self):
        for mark, count in self._marks.items():
            if count > 1:
                yield f"the effect {mark} happened {count} times"

    def _calls_have_true_results(self, session_id):
        calls = [
            block
            for message in self._data(session_id, "assistant/message")
            for block in message["blocks"]
            if block["kind"] == "call"
        ]
        results = self._data(session_id, "tool/result")
        if [call["id"] for call in calls] != [result["callId"] for result in results]:
            yield "calls and results do not pair up"
        for call, result in zip(calls, results, strict=False):
            if call["name"] in TEAM_TOOLS:
                if result["state"] == "unknown":
                    yield f"the outcome of a {call['name']} is unknown"
            elif result["state"] in ("done", "denied", "not-run"):
                mark = re.search(r"[nr]\d+[.\d]+", call["arguments"])[0]
                if (result["state"] == "done") != (mark in self._marks):
                    yield f"{mark} is logged as {result['state']}, and the ledger says otherwise"

    def _requests_have_one_reply(self, session_id):
        awaited = Counter(each["requestId"] for each in self._data(session_id, "reply/awaited"))
        senders = [new["input"]["sender"] or {} for new in self._data(session_id, "input/queued")]
        replied = Counter(each["requestId"] for each in senders if each.get("kind") == "reply")
        if lost := awaited - replied:
            yield f"replies lost: {list(lost)}"
        if doubled := replied - awaited:
            yield f"replies doubled: {list(doubled)}"

    def _requests_have_one_answer(self, session_id):
        """A request may be renewed after each halt, but only once, and never after its answer."""
        sent = {each["requestId"]: each for each in self._data(session_id, "reply/sent")}
        owed = self._data(session_id, "reply/owed")
        for request_id, count in Counter(each["renews"] for each in owed if each["renews"]).items():
            if count > 1 or sent[request_id]["outcome"] == "completed":
                yield f"the request {request_id} is answered twice"
        for new in self._data(session_id, "input/queued"):
            removal = {"inputId": new["input"]["inputId"]}
            is_answer = (new["input"]["sender"] or {}).get("outcome") == "completed"
            if is_answer and removal in self._data(session_id, "input/removed"):
                yield f"the answer in input {removal['inputId']} was removed"

    def _idle_is_true(self, session_id):
        work, is_stopped, idles = set(), False, 0
        for event in self._logs[session_id]:
            _track(work, event)
            match event["type"], event["data"]:
                case "session/stopped" | "session/resumed", _:
                    is_stopped = event["type"] == "session/stopped"
                case "session/status", {"status": "idle"}:
                    idles += 1
                    if "turn" in work or (work and not is_stopped):
                        yield f"false idle at event {event['seq']}, with {sorted(work)} to come"
        if (heard := self._acknowledged.idles.get(session_id, idles)) != idles:
            yield f"it went idle {idles} times, and its listener heard of {heard}"

    def _replies_are_not_early(self, session_id):
        work, questions = set(), set()
        for event in self._logs[session_id]:
            _track(work, event)
            match event["type"], event["data"]:
                case "reply/owed", {"requestId": request_id, "isQuestion": True}:
                    questions.add(request_id)
                case "reply/sent", {"requestId": request_id, "outcome": "completed"}:
                    if work and request_id not in questions:
                        yield f"it replied at event {event['seq']}, with {sorted(work)} to come"

    def _stopped_stays_stopped(self, session_id):
        is_stopped = False
        for event in self._logs[session_id]:
            if event["type"] in ("session/stopped", "session/resumed"):
                is_stopped = event["type"] == "session/stopped"
            elif event["data"].get("isRenewed"):
                pass  # somebody else has resumed a session that it had asked
            elif is_stopped and event["type"] in ("turn/start", "reply/awaited"):
                yield f"it went on at event {event['seq']}, though it was stopped"

    def _nothing_is_stuck(self, session_id):
        state = self._states[session_id]
        queued = Counter(new["input"]["inputId"] for new in self._data(session_id, "input/queued"))
        read = Counter(message["inputId"] for message in self._data(session_id, "user/message"))
        removed = Counter(each["inputId"] for each in self._data(session_id, "input/removed"))
        if queued != read + removed + Counter(waiting["inputId"] for waiting in state["inbox"]):
            yield "an input is lost, or was read twice"
        for name in ("turn", "asks", "owes", "awaits"):
            if state[name]:
                yield f"left with {name}: {state[name]}"
        if state["status"] != "idle":
            yield f"left {state['status']}"
        scripts = [task["task"] for task in self._data(session_id, "task/changed")]
        started = sum(task["state"] == "running" for task in scripts if task["script"])
        senders = [new["input"]["sender"] or {} for new in self._data(session_id, "input/queued")]
        if (results := sum(each.get("kind") == "script" for each in senders)) != started:
            yield f"{started} scripts have {results} results"
        if any(mount["state"] == "starting" for mount in state["mounts"]):
            yield "a mount is still starting"

    def _data(self, session_id, event_type):
        return [event["data"] for event in self._logs[session_id] if event["type"] == event_type]

    def _rows(self, query):
        with closing(sqlite3.connect(self._database)) as db:
            return db.execute(query).fetchall()


def _track(work, event):
    """Keep `work` as the set of all that the session has yet to do or to receive."""
    match event["type"], event["data"]:
        case "turn/start", _:
            work.add("turn")
        case "turn/end", _:
            work.discard("turn")
        case "reply/awaited", {"requestId": request_id}:
            work.add(request_id)
        case "input/queued", {"input": new} if new["delivery"] != "inject":
            work.add(f"input {new['inputId']}")
            work.discard((new["sender"] or {}).get("requestId"))
        case "user/message" | "input/removed", {"inputId": input_id}:
            work.discard(f"input {input_id}")
        case "goal/changed", {"goal": {"state": state}}:
            (work.add if state == "active" else work.discard)("goal")
        case "task/changed", {"task": {"attached": True, "taskId": task_id, "state": state}}:
            (work.add if state == "running" else work.discard)(f"script {task_id}")
