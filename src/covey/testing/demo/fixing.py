"""The routines that run the sample's tests and mend its bug. They go by what the tools return."""

import re

from covey.testing.demo import sample
from covey.testing.demo.script import Turn
from covey.testing.steps import Call, Say, Think, call

RUN_TESTS = call("bash", command=sample.TEST_COMMAND)
PLAN = ("Reproduce the failure", "Mend split()", "Run the tests again")

DIAGNOSIS = (
    "`split` rounds each share down and drops the remainder, so $100.00 among three comes to "
    "$99.99. I'll hand out the cents that are left over, one each."
)
REPORT = f"""\
Fixed, and the tests pass. `split` now gives the cents that are left over to the first people:

```python
{sample.FIX.replace("    ", "")}
```

| $100.00 among three | Shares | Sum |
|---|---|---|
| Before | 33.33, 33.33, 33.33 | 99.99 |
| After | 33.34, 33.33, 33.33 | 100.00 |

Say **undo the fix** to see it all again."""


def run_tests(prompt: str) -> Turn:
    [output] = yield Say("I'll run the tests.", RUN_TESTS)
    yield Say(_verdict(output))


def fix(prompt: str) -> Turn:
    thought = Think("I should see the failure for myself before I change anything.")
    _, output = yield Say(thought, "I'll start with the tests.", _progress(0), RUN_TESTS)
    if not _failures(output):
        yield Say(_todos([]))
        yield Say(f"{_verdict(output)} I have changed nothing.")
        return
    read = call("read", path=sample.BUGGY_FILE)
    yield Say("A test fails. Let me read the code that it calls.", _progress(1), read)
    [edited] = yield Say(DIAGNOSIS, _replace(sample.BUG, sample.FIX))
    if not edited.startswith("Edited"):
        yield Say(f"The edit was not made, so I have left the file as it was.\n\n> {edited}")
        return
    _, output = yield Say(_progress(2), RUN_TESTS)
    if not _passed(output):
        yield Say(_verdict(output))
        return
    yield Say(_progress(3))
    yield Say(REPORT)


def undo(prompt: str) -> Turn:
    [source] = yield Say(call("read", path=sample.BUGGY_FILE))
    if "divmod" not in source:
        yield Say("There is no fix to undo. Say **fix the failing test** first.")
        return
    yield Say("I'll put the bug back.", _replace(sample.FIX, sample.BUG))
    [output] = yield Say(RUN_TESTS)
    yield Say(_verdict(output))


def _replace(old: str, new: str) -> Call:
    return call("edit", path=sample.BUGGY_FILE, old_string=old, new_string=new)


def _progress(done: int) -> Call:
    return _todos(["done"] * done + ["active"] + ["pending"] * len(PLAN))


def _todos(states: list[str]) -> Call:
    todos = [{"text": text, "state": state} for text, state in zip(PLAN, states, strict=False)]
    return call("todo", todos=todos)


def _passed(output: str) -> bool:
    return bool(re.search(r"^Ran [1-9].*\n\nOK$", output, re.M))


def _failures(output: str) -> list[str]:
    return re.findall(r"^(?:FAIL|ERROR): (\w+)", output, re.M)


def _verdict(output: str) -> str:
    if _passed(output):
        return "All the tests pass."
    if failures := _failures(output):
        names = ", ".join(f"`{name}`" for name in failures)
        return f"Failing: {names}. Say **fix the failing test**, and I will."
    return "No tests ran; the call above says why. My script is written for the folder `tally`."
