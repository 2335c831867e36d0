"""The protocol's methods. The SDK validates each request, and calls the method of its name."""

import asyncio
import base64
import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import PROTOCOL_VERSION, schema
from acp.connection import StreamDirection, StreamEvent

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.acp.editor import Editor, refusing_clearly
from covey.doors.acp.header import Header, iso_time
from covey.doors.acp.options import ModelChoices
from covey.doors.acp.session import OpenSession
from covey.doors.acp.sessions import OpenSessions
from covey.protocol.base import JsonObject, well_formed
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods import sessions as api
from covey.protocol.methods.sessions import Attachment, SessionPrompt
from covey.protocol.methods.settings import SettingsGet
from covey.protocol.sessions import Summary
from covey.version import VERSION

McpServer = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer

ContentBlock = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)

NAME_CHARACTERS_KEPT = 200

CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(),
        resume=schema.SessionResumeCapabilities(),
        close=schema.SessionCloseCapabilities(),
        delete=schema.SessionDeleteCapabilities(),
    ),
)


def by_name(servers: Sequence[McpServer]) -> dict[str, JsonObject]:
    return {server.name: _settings_of(server) for server in servers}


def _settings_of(server: McpServer) -> JsonObject:
    if isinstance(server, schema.McpServerStdio):
        env = {variable.name: variable.value for variable in server.env}
        return {"command": server.command, "args": server.args, "env": env}
    if isinstance(server, schema.AcpMcpServer):
        raise invalid(f"The MCP server {server.name!r} must use stdio, HTTP or SSE.")
    headers = {header.name: header.value for header in server.headers}
    return {"type": server.type, "url": server.url, "headers": headers}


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


class CoveyAgent:
    def __init__(self, client: Client, scope: Scope, editor: Editor, cursor: str) -> None:
        self._client = client
        self._editor = editor
        self._sessions = OpenSessions(client, scope, editor, cursor)
        self._models = ModelChoices(client, scope, self._show_late_models)

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None, **_: Any
    ) -> schema.InitializeResponse:
        self._editor.capabilities = client_capabilities or schema.ClientCapabilities()
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=CAPABILITIES,
            agent_info=schema.Implementation(name="covey", title="Covey", version=VERSION),
            auth_methods=[],
        )

    @refusing_clearly
    async def new_session(self, cwd: str, mcp_servers: Sequence[McpServer], **_: Any) -> JsonObject:
        create = api.SessionCreate(
            await _real_folder(cwd), mcp_servers=by_name(mcp_servers) or None
        )
        session = await self._prepare(await self._client.call(create))
        await self._sessions.add(session)
        return {"sessionId": session.id, **session.header.choices()}

    def observe(self, event: StreamEvent) -> None:
        """An editor drops the updates of a new session until it has been told the session's id."""
        if event.direction is StreamDirection.OUTGOING:
            session_id = (event.message.get("result") or {}).get("sessionId")
            if session := self._sessions.by_id.get(session_id or ""):
                session.header.introduce()

    @refusing_clearly
    async def load_session(
        self, session_id: str, cwd: str, mcp_servers: Sequence[McpServer], **_: Any
    ) -> JsonObject:
        if session_id in self._sessions.by_id and self._sessions.get(session_id).is_prompting:
            raise CoveyError("busy", "This session is open already, and a prompt is under way.")
        session = await self._prepare(await self._reopen(session_id, cwd, mcp_servers))
        self._sessions.remove(session_id)
        await session.replay()
        await self._sessions.add(session)
        session.header.introduce()
        return session.header.choices()

    @refusing_clearly
    async def resume_session(
        self, session_id: str, cwd: str, mcp_servers: Sequence[McpServer] | None, **_: Any
    ) -> JsonObject:
        summary = await self._reopen(session_id, cwd, mcp_servers or [])
        if session_id not in self._sessions.by_id:
            await self._sessions.add(await self._prepare(summary))
        header = self._sessions.get(session_id).header
        header.introduce()
        return header.choices()

    @refusing_clearly
    async def list_sessions(
        self, cwd: str | None, cursor: str | None, **_: Any
    ) -> schema.ListSessionsResponse:
        folder = None if cwd is None else await _real_folder(cwd)
        page = await self._client.call(api.SessionList(cwd=folder, archived=False, after=cursor))
        sessions = [
            schema.SessionInfo(
                session_id=each.session_id,
                cwd=each.cwd,
                title=each.title or None,
                updated_at=iso_time(each.updated_at),
            )
            for each in page.sessions
            if not each.machine
        ]
        return schema.ListSessionsResponse(sessions=sessions, next_cursor=page.next)

    @refusing_clearly
    async def close_session(self, session_id: str, **_: Any) -> None:
        """Work that was started elsewhere goes on."""
        session = self._sessions.get(session_id)
        if session.is_prompting:
            await session.cancel()
        self._sessions.remove(session_id)

    @refusing_clearly
    async def delete_session(self, session_id: str, **_: Any) -> None:
        await self._client.call(api.SessionDelete(session_id))
        self._sessions.remove(session_id)

    @refusing_clearly
    async def prompt(
        self, session_id: str, prompt: Sequence[ContentBlock], **_: Any
    ) -> schema.PromptResponse:
        session = self._sessions.get(session_id)
        request = read_prompt(session_id, session.header.summary.cwd, prompt)
        return schema.PromptResponse(stop_reason=await session.prompt(request))

    @refusing_clearly
    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.by_id.get(session_id):
            await session.cancel()

    @refusing_clearly
    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self._sessions.get(session_id).choose("mode", mode_id)

    @refusing_clearly
    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> JsonObject:
        session = self._sessions.get(session_id)
        await session.choose(config_id, value)
        return {"configOptions": session.header.options()}

    async def _reopen(self, session_id: str, cwd: str, mcp_servers: Sequence[McpServer]) -> Summary:
        summary = await self._client.call(api.SessionGet(session_id))
        if summary.machine:
            raise invalid(f"This session works on {summary.machine}, so an editor cannot open it.")
        if summary.cwd != await _real_folder(cwd):
            raise invalid(f"This session works in {summary.cwd}. Open that folder to continue it.")
        if not mcp_servers:
            return summary
        return await self._client.call(
            api.SessionUpdate(session_id, mcp_servers=by_name(mcp_servers))
        )

    async def _prepare(self, summary: Summary) -> OpenSession:
        await self._models.fetch()
        defaults = await self._client.call(SettingsGet(summary.cwd))
        commands = (await self._client.call(api.SessionCommands(summary.session_id))).commands
        header = Header(self._editor, summary, self._models, defaults.model, commands)
        return OpenSession(self._client, self._editor, header)

    def _show_late_models(self) -> None:
        for session in self._sessions.by_id.values():
            session.header.show_options()


async def _real_folder(cwd: str) -> str:
    if not os.path.isabs(cwd) or "\0" in cwd:
        raise invalid(f"The folder must be an absolute path, which {cwd!r} is not.")
    return await asyncio.to_thread(os.path.realpath, cwd)
