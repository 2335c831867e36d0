"""Making a reply's links to a folder's servers lead to where the person's browser finds them.

Blocks of code stay as they are, since they may be meant for the folder's own commands.
"""

import re
from collections import defaultdict
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from covey.client.client import Client
from covey.protocol.content import Text
from covey.protocol.drafts import REPLY, drafts_ended_by
from covey.protocol.errors import CoveyError
from covey.protocol.events import AssistantMessage, Event
from covey.protocol.frames import FramePayload, SessionDelta, SessionEvent
from covey.protocol.methods.network import FolderServer, NetworkServers

_LINK = re.compile(r"\b(https?)://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)")
_UNFINISHED_LINK = re.compile(r"\b(?:h|ht|htt|http[\w:/.\[\]]{0,24})\Z")
_FENCES = ("```", "~~~")


def correct_links(text: str, servers: list[FolderServer]) -> str:
    """For a whole text."""
    return _Scanner().take(text, servers, is_last=True)


class LinkCorrector:
    """Pass it every frame, in order, and show what it returns.

    A reply's deltas add up to the start of its corrected message. For that, the end of a delta is
    held back while it may become a link, and the servers are looked up once for each reply.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._drafts: defaultdict[str, _Scanner] = defaultdict(_Scanner)
        self._servers: dict[str, list[FolderServer]] = {}

    async def correct(self, frame: FramePayload) -> FramePayload:
        if isinstance(frame, SessionEvent):
            return replace(frame, event=await self.correct_event(frame.session_id, frame.event))
        if isinstance(frame, SessionDelta) and frame.kind == "text":
            if frame.reset:
                self._drafts.pop(frame.session_id, None)
            draft = self._drafts[frame.session_id]
            servers = await self._servers_for(frame.session_id, draft.held + frame.text)
            return replace(frame, text=draft.take(frame.text, servers, is_last=False))
        return frame

    async def correct_event(self, session_id: str, event: Event) -> Event:
        payload = event.decode()
        if isinstance(payload, AssistantMessage) and (
            servers := await self._servers_for(session_id, payload.text)
        ):
            data = msgspec.json.encode(_corrected(payload, servers))
            event = replace(event, data=msgspec.Raw(data))
        if payload and drafts_ended_by(payload) == REPLY:
            self._drafts.pop(session_id, None)
            self._servers.pop(session_id, None)
        return event

    async def correct_text(self, session_id: str, text: str) -> str:
        """For a reply that came by another way than the frames."""
        return correct_links(text, await self._look_up(session_id)) if _LINK.search(text) else text

    async def _servers_for(self, session_id: str, text: str) -> list[FolderServer]:
        if session_id not in self._servers and _LINK.search(text):
            self._servers[session_id] = await self._look_up(session_id)
        return self._servers.get(session_id, [])

    async def _look_up(self, session_id: str) -> list[FolderServer]:
        with suppress(CoveyError):  # The reply matters more than its links.
            return (await self._client.call(NetworkServers(session_id))).servers
        return []


def _corrected(message: AssistantMessage, servers: list[FolderServer]) -> AssistantMessage:
    scanner, blocks = _Scanner(), list(message.blocks)
    texts = [(index, block) for index, block in enumerate(blocks) if isinstance(block, Text)]
    for index, block in texts:
        text = scanner.take(block.text, servers, is_last=index == texts[-1][0])
        blocks[index] = replace(block, text=text)
    return replace(message, blocks=blocks)


class _Scanner:
    """Corrects a text that comes in pieces, with the same result wherever it is cut."""

    def __init__(self) -> None:
        self.held = ""
        self._line_start = ""
        self._open_fence = ""

    def take(self, piece: str, servers: list[FolderServer], *, is_last: bool) -> str:
        text = self.held + piece
        unfinished = None if is_last else _UNFINISHED_LINK.search(text)
        self.held = unfinished[0] if unfinished else ""
        moved = {str(it.port): it.public_port for it in servers if it.port != it.public_port}

        def correct(link: re.Match[str]) -> str:
            return f"{link[1]}://localhost:{moved[link[2]]}" if link[2] in moved else link[0]

        lines = text.removesuffix(self.held).splitlines(keepends=True)
        return "".join(it if self._is_code(it) else _LINK.sub(correct, it) for it in lines)

    def _is_code(self, part_of_line: str) -> bool:
        start = (self._line_start + part_of_line).lstrip(" ")[:3]
        if start != self._line_start and start in _FENCES:
            self._open_fence = "" if start == self._open_fence else self._open_fence or start
        self._line_start = "" if part_of_line.endswith("\n") else start
        return bool(self._open_fence)
