"""What a server sends, as text and images that fit a model's context."""

import asyncio
import base64
import mimetypes
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from covey.agents.tools import Output
from covey.agents.workspace import Workspace
from covey.machine.excerpt import WINDOW, Excerpt, excerpt
from covey.machine.images import load_image
from covey.protocol.base import JsonObject
from covey.protocol.content import Image

MAX_IMAGES = 8


@dataclass
class Content:
    texts: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    others: list[tuple[str, bytes]] = field(default_factory=list)
    """What no model takes, with its media type."""

    @classmethod
    async def of(cls, blocks: list[JsonObject]) -> "Content":
        """From content blocks, or from the contents of a resource."""
        content = cls()
        for block in blocks:
            if "text" in block:
                content.texts.append(block["text"])
            else:
                await asyncio.to_thread(content._add, block)
        return content

    def _add(self, block: JsonObject) -> None:
        if block.get("type") == "resource_link":
            self.texts.append(f"Resource: {describe_resource(block)}")
            return
        block = block.get("resource", block)
        if "text" in block:
            self.texts.append(f"Resource {block['uri']}:\n{block['text']}")
            return
        kind = block.get("mimeType", "application/octet-stream")
        try:
            data = base64.b64decode(block.get("data") or block.get("blob") or "")
            name = f"image{len(self.images) + 1}{mimetypes.guess_extension(kind) or ''}"
            image = load_image(data, name) if len(self.images) < MAX_IMAGES else None
        except ValueError as error:
            self.texts.append(f"[Broken data of type {kind} is left out: {error}]")
            return
        if image:
            self.images.append(image)
        else:
            self.others.append((kind, data))

    async def output(self, workspace: Workspace, *, failed: bool = False) -> Output:
        """Whatever does not fit is saved, and the text says where."""
        texts = [await _fitted("\n".join(self.texts), workspace)] if self.texts else []
        for kind, data in self.others:
            path = await workspace.keep_output("mcp", data)
            texts.append(f"[{len(data):,} bytes of type {kind} are in {path}]")
        text = "\n".join(texts) or ("" if self.images else "(no output)")
        return Output(text, failed=failed, images=self.images)


def describe_resource(resource: JsonObject) -> str:
    about = [resource.get(key) for key in ("name", "mimeType", "description")]
    address = resource.get("uri") or resource["uriTemplate"]
    return f"{address} ({'; '.join(filter(None, about))})"


async def _fitted(text: str, workspace: Workspace) -> str:
    text = await workspace.mask(text)  # This comes first, since a cut may split a secret.
    data = text.encode(errors="replace")
    if _excerpt(data).whole:
        return text
    # JSON often comes as one line, which can be neither cut well nor read in pages.
    with suppress(msgspec.DecodeError, RecursionError):
        data = await asyncio.to_thread(msgspec.json.format, data, indent=1)
    shown = _excerpt(data)
    if shown.whole:
        return shown.text
    path = await workspace.keep_output("mcp", data)
    return f"{shown.text}\n[Cut. All {len(data):,} bytes are in {path}: read or grep that file.]"


def _excerpt(data: bytes) -> Excerpt:
    return excerpt(data[:WINDOW], data[-WINDOW:]) if len(data) > 2 * WINDOW else excerpt(data)
