"""The images of all sessions. Each is stored once, and the events hold references to it."""

import base64
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.protocol import events as ev
from covey.protocol.content import Image
from covey.protocol.images import REFERENCE, is_reference, reference_to, size_of
from covey.store.table import Table

PAGE_BYTES = 16_000_000
"""A page of events ends early once its images take this much in base64."""

TYPES_WITH_IMAGES = tuple(
    payload.TYPE for payload in (ev.InputQueued, ev.InputEdited, ev.UserMessage, ev.ToolResult)
)
_STORED_DATA = re.compile(f'"data":"({REFERENCE})"'.encode())


class Images(Table):
    """An image is deleted with the last session that uses it."""

    def detach(self, session_id: str, event: ev.Event) -> ev.Event:
        """Store the images of an event, and return the event with references in their place."""
        return map_images(event, lambda data: self._put(session_id, data))

    def attach(self, event: ev.Event) -> ev.Event:
        """A stored event as the wire has it."""
        return map_images(event, self._data_of)

    def attach_page(self, events: Sequence[ev.Event]) -> list[ev.Event]:
        """As many of the first events as make a page."""
        return [self.attach(event) for event in events[: page_length(it.data for it in events)]]

    def with_data(self, images: Iterable[Image]) -> list[Image]:
        return [replace(image, data=self._data_of(image.data)) for image in images]

    def load(self, references: Collection[str]) -> dict[str, str]:
        return {reference: self._data_of(reference) for reference in references}

    def _put(self, session_id: str, data: str) -> str:
        reference = reference_to(data)
        if not is_reference(data):
            insert = "INSERT OR IGNORE INTO images (reference, content) VALUES (?, ?)"
            self._db.execute(insert, (reference, _as_content(data)))
        use = "INSERT OR IGNORE INTO image_uses (session_id, reference) VALUES (?, ?)"
        self._db.execute(use, (session_id, reference))
        return reference

    def _data_of(self, reference: str) -> str:
        if not is_reference(reference):
            return reference
        select = "SELECT content FROM images WHERE reference = ?"
        row = self._db.execute(select, (reference,)).fetchone()
        return as_data(row[0]) if row else ""


def map_images(event: ev.Event, change: Callable[[str], str | None]) -> ev.Event:
    """Replace the `data` of each image, or with None drop the image. Unknown fields stay."""
    if event.type not in TYPES_WITH_IMAGES or b'"mediaType"' not in bytes(event.data):
        return event
    fields: dict[str, Any] = msgspec.json.decode(event.data)
    is_input = event.type in (ev.InputQueued.TYPE, ev.InputEdited.TYPE)
    holder = fields["input"] if is_input else fields
    changed = [image | {"data": change(image["data"])} for image in holder.get("images", ())]
    holder["images"] = [image for image in changed if image["data"] is not None]
    return replace(event, data=msgspec.Raw(msgspec.json.encode(fields)))


def has_images(payload: msgspec.Raw) -> bool:
    """Whether stored JSON holds a reference."""
    return _STORED_DATA.search(payload) is not None


def page_length(payloads: Iterable[msgspec.Raw]) -> int:
    """How many of these stored payloads make a page, in the order in which they are given."""
    count = size = 0
    for payload in payloads:
        if size >= PAGE_BYTES:
            break
        count += 1
        size += sum(size_of(found.decode()) for found in _STORED_DATA.findall(payload))
    return count


def as_data(content: bytes | str) -> str:
    return base64.b64encode(content).decode() if isinstance(content, bytes) else content


def _as_content(data: str) -> bytes | str:
    """Imported data need not be plain base64. Then it stays text, to be exported as it came."""
    with suppress(ValueError):
        if as_data(content := base64.b64decode(data)) == data:
            return content
    return data
