"""Short ways to write entries and streams."""

import base64
import io

from covey.protocol.content import Image, Text, ToolCall, ToolSpec
from covey.protocol.events import AssistantMessage, ContextSetup, ToolResult, UserMessage
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.testing import sse

SETUP = ContextSetup("Be careful.", [ToolSpec("read", "Read a file.", {"type": "object"})])
DONE = "data: [DONE]\n\n"


class Heard:
    def __init__(self):
        self.texts, self.thoughts, self.activities, self.warnings = [], [], [], []
        self.text, self.reasoning = self.texts.append, self.thoughts.append
        self.activity, self.warning = self.activities.append, self.warnings.append


def user(text="Hello", **fields):
    return UserMessage("input-1", "queue", text, **fields)


def assistant(*blocks, model="test/scripted", **fields):
    blocks = [Text(block) if isinstance(block, str) else block for block in blocks]
    return AssistantMessage(model, blocks, **fields)


def read_call(call_id, arguments="{}"):
    return ToolCall(call_id, "read", arguments)


def result(call_id, text="content", **fields):
    return ToolResult(call_id, "read", text, **fields)


def png():
    import PIL.Image

    file = io.BytesIO()
    PIL.Image.new("RGB", (4, 4), "red").save(file, "PNG")
    return file.getvalue()


def picture():
    return Image("image/png", base64.b64encode(png()).decode())


def chunk(finish=None, **delta):
    return sse({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def event(kind, **fields):
    return sse({"type": kind, **fields}, kind)


def newer_prices():
    """A price list in the format of genai-prices, with a model that the bundled one lacks."""
    model = {
        "id": "claude-next",
        "match": {"equals": "claude-next"},
        "prices": {"input_mtok": 5, "output_mtok": 50},
    }
    seller = {"id": "anthropic", "name": "Anthropic", "api_pattern": "unused"}
    return [seller | {"model_match": {"contains": "claude"}, "models": [model]}]


def home_config():
    return Settings(Home.locate()).config()
