"""The base of every wire type, and the words they share."""

import time
from typing import Annotated, Any, Literal, TypeVar, cast, dataclass_transform
from urllib.parse import urlsplit

import msgspec

T = TypeVar("T")

PROTOCOL_VERSION = 1
DEFAULT_ADDRESS, DEFAULT_PORT = "127.0.0.1", 4680
DEFAULT_PREVIEW_PORT = 4681

Mode = Literal["plan", "ask", "auto", "full"]
Effort = Literal["default", "off", "low", "medium", "high", "max"]
Status = Literal["running", "waiting_for_children", "idle"]
Delivery = Literal["queue", "steer", "inject"]
Outcome = Literal["completed", "failed", "cancelled", "interrupted", "limit", "deleted"]
ModelProtocol = Literal["openai-chat", "openai-responses", "anthropic"]

JsonObject = dict[str, Any]

MACHINE_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}"
MachineName = Annotated[str, msgspec.Meta(pattern=rf"^{MACHINE_NAME}$")]

NATIVE_AGENT = "covey"
OUTSIDE_AGENT = "outside"
"""Stands for a program that uses `covey mcp serve`. Covey cannot start one."""
MODES_BY_FREEDOM: tuple[Mode, ...] = ("plan", "ask", "auto", "full")


@dataclass_transform(field_specifiers=(msgspec.field,))
class Wire(msgspec.Struct, rename="camel"):
    """A value that is stored or sent. Readers ignore fields that they don't know.

    Stored values outlive releases, so a field may be added only with a default.
    """


def now() -> int:
    """Milliseconds since the epoch, the unit of every time on the wire."""
    return time.time_ns() // 1_000_000


def well_formed(value: T) -> T:
    """Join split surrogate pairs and replace lone ones, which no JSON reader accepts.

    It takes text, or any structure that holds some. The log and every message between processes
    pass through it, so other code needs it only where it encodes text by itself.
    """
    mended: Any = value
    match value:
        case str() if not value.isascii():
            mended = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case list():
            mended = [well_formed(item) for item in value]
        case tuple():
            mended = tuple(well_formed(item) for item in value)
        case dict():
            mended = {well_formed(key): well_formed(item) for key, item in value.items()}
        case msgspec.Struct():
            mended = msgspec.structs.replace(value, **well_formed(msgspec.structs.asdict(value)))
    return value if mended == value else cast(T, mended)


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(well_formed(value))


def is_web_address(url: str) -> bool:
    """Whether it is an HTTP or HTTPS URL with a host, and with a valid port if it has one."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_freer(mode: Mode, than: Mode) -> bool:
    return MODES_BY_FREEDOM.index(mode) > MODES_BY_FREEDOM.index(than)
