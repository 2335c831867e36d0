"""A scripted model behind a real HTTP server, for tests, benchmarks and the demo.

It shares no code with `covey.models`, so that it can judge those adapters.
"""

from covey.testing.refusal import Refusal
from covey.testing.request import Message, ModelRequest, Result
from covey.testing.rules import Rules
from covey.testing.server import ScriptedModel
from covey.testing.steps import (
    Call,
    Calls,
    Cut,
    Drop,
    Gate,
    Html,
    HttpError,
    KeepAlive,
    Raw,
    Say,
    Step,
    StreamError,
    Think,
    Tokens,
    call,
    sse,
)

__all__ = [
    "Call",
    "Calls",
    "Cut",
    "Drop",
    "Gate",
    "Html",
    "HttpError",
    "KeepAlive",
    "Message",
    "ModelRequest",
    "Raw",
    "Refusal",
    "Result",
    "Rules",
    "Say",
    "ScriptedModel",
    "Step",
    "StreamError",
    "Think",
    "Tokens",
    "call",
    "sse",
]
