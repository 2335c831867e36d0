"""The log of a long conversation, as `session.import` takes it."""

from pathlib import Path
from typing import Any

import msgspec

from covey.protocol import events as ev
from covey.protocol.content import Limits, Text, Usage

ANSWER = """Answer {number}

The parser **drops** the last field of row {number}, because `split` ignores a trailing comma.

```python
def fields_{number}(line):
    return next(csv.reader([line]))
```
"""


def long_log(cwd: Path, messages: int) -> list[dict[str, Any]]:
    model = "test/scripted"
    payloads: list[ev.Payload] = [
        ev.SessionCreated(
            cwd=str(cwd), agent="covey", model=None, effort="default", mode="full", title="Long"
        )
    ]
    for number in range(messages // 2):
        answer = Text(ANSWER.format(number=number))
        payloads += [
            ev.TurnStart(Limits()),
            ev.UserMessage(input_id=f"i{number}", delivery="queue", text=f"Question {number}"),
            ev.AssistantMessage(model=model, blocks=[answer], stop="end", usage=Usage()),
            ev.TurnEnd("completed"),
        ]
    return [
        {"seq": seq, "type": payload.TYPE, "time": seq, "data": msgspec.to_builtins(payload)}
        | ({"parent": seq - 1} if seq > 1 else {})
        for seq, payload in enumerate(payloads, start=1)
    ]
