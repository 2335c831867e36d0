"""The server, and the script that it follows."""

import asyncio
import json
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from threading import Thread
from typing import Self

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from covey.protocol.base import JsonObject
from covey.testing import catalog, playback
from covey.testing.anthropic.reply import AnthropicEncoder
from covey.testing.anthropic.request import AnthropicRequest
from covey.testing.chat.reply import ChatEncoder
from covey.testing.chat.request import ChatRequest
from covey.testing.playback import Encoder, anthropic_error, openai_error
from covey.testing.refusal import Refusal
from covey.testing.request import BYTES_PER_TOKEN, ModelRequest
from covey.testing.responses.reply import ResponsesEncoder
from covey.testing.responses.request import ResponsesRequest
from covey.testing.rules import Rules
from covey.testing.steps import Drop, HttpError, Raw, Say, Step, Tokens

Responder = Callable[[ModelRequest], Step]
EncoderType = Callable[[ModelRequest, Rules, int, Tokens], Encoder]

PROTOCOLS: dict[str, tuple[type[ModelRequest], EncoderType]] = {
    "/v1/chat/completions": (ChatRequest, ChatEncoder),
    "/v1/responses": (ResponsesRequest, ResponsesEncoder),
    "/v1/messages": (AnthropicRequest, AnthropicEncoder),
}


class ScriptedModel:
    """A provider on loopback that speaks all three protocols, and refuses what real ones refuse.

    Enter it with `async with` to serve on the running loop, or use `in_thread`. For benchmarks,
    `strict=False` skips the checks, and `record=False` keeps no requests.
    """

    def __init__(self, *, port: int = 0, strict: bool = True, record: bool = True) -> None:
        self.rules = Rules()
        self.requests: list[ModelRequest] = []
        """Those that passed the checks, oldest first."""
        self.refusals: list[Refusal] = []
        self.port = port
        self._strict = strict
        self._record = record
        self._steps: deque[Step | Responder] = deque()
        self._responder: Responder | None = None
        self._numbers = count(1)

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def base_url(self) -> str:
        return f"{self.origin}/v1"

    def script(self, *steps: Step | Responder) -> None:
        """Queue one step for each coming request. A function makes its step from the request."""
        self._steps.extend(steps)

    def clear_script(self) -> None:
        """Forget the steps that no request has taken."""
        self._steps.clear()

    def respond(self, responder: Responder) -> None:
        """Answer with this function whenever the queue is empty. It runs on the server's loop."""
        self._responder = responder

    def take_refusals(self) -> list[Refusal]:
        """The refusals so far, which are then forgotten: this is how a test expects them."""
        refusals, self.refusals = self.refusals, []
        return refusals

    async def __aenter__(self) -> Self:
        app = web.Application(middlewares=[self._guard], client_max_size=2**28)
        app.add_routes([web.post(path, self._reply) for path in PROTOCOLS])
        app.router.add_post("/v1/messages/count_tokens", self._count_tokens)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/api/ps", partial(self._local, "ollama", catalog.ollama_loaded_models))
        app.router.add_get("/props", partial(self._local, "llamacpp", catalog.llamacpp_properties))
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @contextmanager
    def in_thread(self) -> Iterator[Self]:
        """Serve on a thread of its own, so that the caller may block."""
        loop = asyncio.new_event_loop()
        thread = Thread(target=loop.run_forever, name="scripted-model", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(self.__aenter__(), loop).result()
            try:
                yield self
            finally:
                asyncio.run_coroutine_threadsafe(self.__aexit__(), loop).result()
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._check_key(request)
            return await handler(request)
        except Refusal as refusal:
            self.refusals.append(refusal)
            error = HttpError(refusal.status, refusal.message, code=refusal.code)
            return self._error(request, error)

    def _check_key(self, http: web.Request) -> None:
        given = [http.headers.get("Authorization", "").removeprefix("Bearer ")]
        if _speaks_anthropic(http):
            given.append(http.headers.get("x-api-key", ""))
        if self.rules.key is not None and self.rules.key not in given:
            raise Refusal("Incorrect API key provided.", 401, "invalid_api_key", "key")
        if self.rules.workspace not in (None, http.headers.get("anthropic-workspace-id")):
            message = "This key has no workspace, so send the anthropic-workspace-id header."
            raise Refusal(message, 400, "invalid_request_error", "key")

    async def _reply(self, http: web.Request) -> web.StreamResponse:
        request_type, encoder_type = PROTOCOLS[http.path]
        request = self._accept(request_type, await http.read(), http)
        try:
            match self._next_step(request):
                case HttpError() as error:
                    return self._error(http, error)
                case Drop():
                    return playback.drop(http, web.Response())
                case Raw() as raw:
                    return await playback.stream(http, raw.chunks, raw.content_type, raw.split)
                case step:
                    reply = Say(step) if isinstance(step, str) else step
                    usage = reply.usage or playback.estimate_usage(request, reply)
                    encoder = encoder_type(request, self.rules, next(self._numbers), usage)
                    return await _play(http, request, reply, encoder)
        except asyncio.CancelledError:
            request.abandoned = True
            raise
        except ConnectionError:
            request.abandoned = True
            return web.Response()

    def _accept(self, kind: type[ModelRequest], raw: bytes, http: web.Request) -> ModelRequest:
        try:
            request = kind(raw, msgspec.json.decode(raw, type=JsonObject), http.headers)
            name = request.model
            if self.rules.models is not None and name not in self.rules.models:
                raise Refusal(
                    f"The model `{name}` does not exist.", 404, "model_not_found", "model"
                )
            if self._strict:
                request.check(self.rules)
        except KeyError as error:
            raise Refusal(f"Missing required parameter: {error}.") from error
        except (msgspec.DecodeError, AttributeError, TypeError, ValueError) as error:
            raise Refusal(f"The request body is not valid: {error}") from error
        if self._record:
            self.requests.append(request)
        return request

    def _next_step(self, request: ModelRequest) -> Step:
        step = self._steps.popleft() if self._steps else self._responder
        if step is None:
            raise Refusal("The script has no step left for this request.", cause="exhausted")
        try:
            return step(request) if callable(step) else step
        except Exception as error:
            raise Refusal(f"The script raised {error!r}.", cause="script") from error

    def _error(self, http: web.Request, error: HttpError) -> web.Response:
        body = error.body
        if body is None and _speaks_anthropic(http):
            body = anthropic_error(error.status, error.message)
        elif body is None:
            body = openai_error(error.status, error.message, error.code, self.rules)
        return web.Response(
            body=(body if isinstance(body, str) else json.dumps(body)).encode(),
            status=error.status,
            headers={"Content-Type": "application/json", **error.headers},
        )

    async def _count_tokens(self, http: web.Request) -> web.Response:
        return web.json_response({"input_tokens": len(await http.read()) // BYTES_PER_TOKEN})

    async def _models(self, http: web.Request) -> web.Response:
        listing = catalog.anthropic_models if _speaks_anthropic(http) else catalog.openai_models
        return web.json_response(listing(self.rules))

    async def _local(
        self, dialect: str, describe: Callable[[Rules], JsonObject], _: web.Request
    ) -> web.Response:
        """Answer on a path that only one kind of local server has."""
        if self.rules.dialect != dialect:
            raise web.HTTPNotFound
        return web.json_response(describe(self.rules))


async def _play(
    http: web.Request, request: ModelRequest, reply: Say, encoder: Encoder
) -> web.StreamResponse:
    chunks = playback.encode(reply, encoder)
    if request.body.get("stream"):
        return await playback.stream(http, chunks, "text/event-stream", reply.split)
    await playback.wait_out(chunks)
    return web.json_response(encoder.whole())


def _speaks_anthropic(http: web.Request) -> bool:
    return "anthropic-version" in http.headers or http.path.startswith("/v1/messages")
