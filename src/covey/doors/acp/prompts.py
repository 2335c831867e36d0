"""An editor's prompt, as the text and attachments that the API takes."""

import base64
import os
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from acp import schema

from covey.protocol.base import well_formed
from covey.protocol.errors import invalid
from covey.protocol.methods.sessions import Attachment, SessionPrompt

ContentBlock = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)

NAME_CHARACTERS_KEPT = 200


def read_prompt(session_id: str, cwd: str, blocks: Sequence[ContentBlock]) -> SessionPrompt:
    """A link or a resource leaves `@name` where it stood, since the sentence may refer to it."""
    pieces: list[str] = []
    attachments: list[Attachment] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                pieces.append(block.text)
            case schema.ResourceContentBlock():
                pieces.append(f"@{_name_of(block.uri, cwd)}")
            case schema.EmbeddedResourceContentBlock(resource=resource):
                name = _name_of(resource.uri, cwd)
                pieces.append(f"@{name}")
                attachments.append(_attach(name, _content_of(resource)))
            case schema.ImageContentBlock():
                name = _name_of(block.uri, cwd) if block.uri else "image"
                attachments.append(_attach(name, _decode(block.data, name)))
            case _:
                raise invalid(f"A prompt cannot hold {block.type}: only text, images and files.")
    return SessionPrompt(session_id, well_formed(_join(pieces)), attachments=attachments)


def _join(pieces: list[str]) -> str:
    """Some editors cut a sentence into blocks, and others send a block for each paragraph."""
    text = ""
    for piece in filter(None, pieces):
        would_run_together = text and not text[-1].isspace() and not piece[0].isspace()
        text += f"\n{piece}" if would_run_together else piece
    return text


def _name_of(uri: str, cwd: str) -> str:
    """The path of a local file, as the tools take it, with any `#L1:9`. Other URIs stay."""
    if not uri.startswith(("file:///", "file://localhost/")):
        return uri
    parts = urlsplit(uri)
    path = unquote(parts.path).removeprefix(os.path.join(cwd, "")) or "."
    return f"{path}#{parts.fragment}" if parts.fragment else path


def _attach(name: str, data: bytes) -> Attachment:
    return Attachment(well_formed(name[-NAME_CHARACTERS_KEPT:]), data)


def _content_of(resource: schema.TextResourceContents | schema.BlobResourceContents) -> bytes:
    if isinstance(resource, schema.TextResourceContents):
        return well_formed(resource.text).encode()
    return _decode(resource.blob, resource.uri)


def _decode(data: str, name: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        raise invalid(f"Cannot attach {name}: its data is not Base64.") from None
