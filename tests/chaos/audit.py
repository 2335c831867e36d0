"""What must hold after a storm. It reads the database itself, and trusts none of Covey's logic."""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from tests.chaos.plans import JOB, LEDGER, REFUSAL, file_of

TEAM_TOOLS = ("create_session", "send_message", "stop_session", "run_script", "list_sessions")


class Audit:
    def __init__(self, database, site, acknowledged, jobs, orphans):
        """`jobs` is how many ran just before the last kill."""
        self._site = site
        self._jobs = jobs
        self._database = database
        self._acknowledged = acknowledged
        self._orphans = orphans
        self._ledgers = {
            file: _text(file).split() for file in map(site.ledger, [None, site.machine])
        }
        self._marks = Counter(mark for marks in self._ledgers.values() for mark in marks)
        self._logs = defaultdict(list)
        for session_id, body in self._rows("SELECT session_id, body FROM events ORDER BY position"):
            self._logs[session_id].append(json.loads(body))
        rows = self._rows("SELECT id, state FROM sessions")
        self._states = {session_id: json.loads(state) for session_id, state in rows}

    def violations(self):
        found = [*self._database_is_sound(), *self._prompts_are_kept(), *self._effects_are_single()]
        found += [*self._schedules_ran_once(), *self._saves_are_kept(), *self._jobs_are_known()]
        found += [f"an orphan: {command}" for command in self._orphans]
        found += [f"{each} is back" for each in self._acknowledged.deleted & self._logs.keys()]
        for session_id in self._logs:
            for check in (
                self._calls_have_true_results,
                self._files_are_kept,
                self._failures_are_meant,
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
        counts.update(self._acknowledged.counts)
        counts.update(filter(None, map(_tallied_as, events)))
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

    def _schedules_ran_once(self):
        queued = Counter(
            new["input"]["text"] for each in self._logs for new in self._data(each, "input/queued")
        )
        for text, runs in self._acknowledged.runs.items():
            started = [run for run in runs if not run.error or REFUSAL in run.error]
            was_deleted = any(run.session_id is None for run in started)
            if len(runs) != 1 or (queued[text] != 1 and not was_deleted):
                yield f"the schedule {text!r} was stored {queued[text]} times, in the runs {runs}"

    def _saves_are_kept(self):
        for file, text in self._acknowledged.saves.items():
            if _text(file) != text:
                yield f"the person's save of {file.name} is lost"
        for file in self._acknowledged.taken_back:
            if file.exists() and file not in self._acknowledged.saves:
                yield f"{file.name} is there, though a restore took it back"

    def _jobs_are_known(self):
        tasks = [task for state in self._states.values() for task in state["tasks"]]
        logged = sum(JOB in task["command"] and task["state"] == "running" for task in tasks)
        if logged != self._jobs:
            yield f"{self._jobs} jobs ran, and the log knew of {logged}"

    def _files_are_kept(self, session_id):
        if session_id in self._acknowledged.restored:
            return
        state = self._states[session_id]
        disk = self._site.folder(state["machine"], state["cwd"])
        results = self._data(session_id, "tool/result")
        for call, result in zip(self._calls(session_id), results, strict=False):
            mark = _mark_of(call)
            has_file = result["state"] == "done" and file_of(mark) in call["arguments"]
            if has_file and _text(disk / file_of(mark)) != f"{mark}\n":
                yield f"the file of the finished step {mark} is lost"

    def _failures_are_meant(self, session_id):
        """Neither an outage nor a cut may fail a turn. Both are waits."""
        for end in self._data(session_id, "turn/end"):
            message = end["error"]["message"] if end["outcome"] == "failed" else REFUSAL
            if REFUSAL not in message and "keeps dying" not in message:
                yield f"a turn failed: {message}"

    def _calls_have_true_results(self, session_id):
        calls, results = self._calls(session_id), self._data(session_id, "tool/result")
        ledger = self._ledgers[self._site.ledger(self._states[session_id]["machine"])]
        if [call["id"] for call in calls] != [result["callId"] for result in results]:
            yield "calls and results do not pair up"
        for call, result in zip(calls, results, strict=False):
            if call["name"] in TEAM_TOOLS:
                if result["state"] == "unknown":
                    yield f"the outcome of a {call['name']} is unknown"
            elif _marks_ledger(call) and result["state"] in ("done", "denied", "not-run"):
                mark = _mark_of(call)
                if (result["state"] == "done") != (mark in ledger):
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

    def _calls(self, session_id):
        messages = self._data(session_id, "assistant/message")
        return [block for each in messages for block in each["blocks"] if block["kind"] == "call"]

    def _data(self, session_id, event_type):
        return [event["data"] for event in self._logs[session_id] if event["type"] == event_type]

    def _rows(self, query):
        with closing(sqlite3.connect(self._database)) as db:
            return db.execute(query).fetchall()


def _tallied_as(event):
    match event["type"], event["data"]:
        case "reply/sent", {"outcome": outcome}:
            return f"replies {outcome}"
        case "tool/result", {"name": name, "state": state}:
            return f"{name} {state}"
        case "wait/changed", {"wait": {"reason": reason}}:
            return f"waits for {reason}"
        case "ask/requested", _:
            return "asks"
        case "reply/awaited", {"isRenewed": True}:
            return "renewed requests"
        case "reply/awaited", {"isQuestion": True}:
            return "questions"
        case "session/stopped", {"by": by}:
            return f"stops by {by}"
        case "goal/changed", {"goal": {"state": state}} if state != "active":
            return f"goals {state}"
        case "input/queued", {"input": {"sender": {"outcome": "deleted"}}}:
            return "replies deleted"
    return None


def _text(file):
    return file.read_text() if file.exists() else ""


def _marks_ledger(call):
    return call["name"] == "mcp__ledger__mark" or LEDGER in call["arguments"]


def _mark_of(call):
    found = re.search(r"[nr]\d+(\.\d+)+", call["arguments"])
    return found and found[0]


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
