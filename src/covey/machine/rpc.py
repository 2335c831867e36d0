"""Calls between two processes over a pair of byte streams: to a worker, or to an extension.

An interface is a class that derives directly from `Interface`. Its annotations are the protocol:

- An `async` method is a request. Its value or its error comes back, and cancelling the caller
  cancels it and waits for its clean-up, just as within one process.
- A plain method is a notification. It returns nothing, and is handled before any later message.
- A property gives a part of the object, which is an interface too.
- Arguments and values are what msgspec can carry, paths, or other interfaces. Those go by
  reference, and live for as long as the other side keeps its proxy.

A peer can call only the interface methods of objects that it was given, so neither side has to
trust the other. A request with wrong arguments fails alone; any other nonsense ends the connection.
"""

import asyncio
import inspect
import itertools
import logging
import os
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar, get_type_hints

import msgspec
from msgspec import Raw, Struct

from covey.common.background import Background
from covey.protocol.base import well_formed
from covey.protocol.errors import CoveyError, ErrorDetails, RpcError

logger = logging.getLogger(__name__)

MESSAGE_BYTES = 256 * 2**20
_HEADER_BYTES = 4
_READ_BYTES = 2**20
_ROOT = 0


class Interface:
    """The base of each interface. An implementation derives from exactly one interface."""


SomeInterface = TypeVar("SomeInterface", bound=Interface)


class PortableError(Exception):
    """An error that keeps its class on its way to another process. It takes only a message."""

    kinds: ClassVar[dict[str, type["PortableError"]]] = {}

    def __init_subclass__(cls) -> None:
        PortableError.kinds[cls.__name__] = cls


class ForeignError(Exception):
    """Any other error of the peer's. Passed back to the peer, it becomes the original again."""

    def __init__(self, message: str, original: Interface | None) -> None:
        super().__init__(message)
        self.original = original


class DisconnectedError(CoveyError):
    """The peer has gone, so whether the call had its effect is unknown."""

    def __init__(self, peer: str) -> None:
        super().__init__(
            "unavailable", f"The connection to {peer} has ended.", ErrorDetails(kind="machine")
        )


class Streams(Protocol):
    async def read(self) -> bytes:
        """The next bytes, or none at the end."""

    def write(self, data: bytes) -> None: ...


class PipeStreams(Struct):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter | asyncio.WriteTransport

    async def read(self) -> bytes:
        return await self.reader.read(_READ_BYTES)

    def write(self, data: bytes) -> None:
        if not self.writer.is_closing():
            self.writer.write(data)


@asynccontextmanager
async def standard_streams() -> AsyncIterator[Streams]:
    """Take standard input and output for messages. Whatever prints goes to standard error."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_READ_BYTES)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    reading, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), incoming
    )
    writing, _ = await loop.connect_write_pipe(asyncio.Protocol, outgoing)
    with closing(reading), closing(writing):
        yield PipeStreams(reader, writing)


class _Message(Struct, array_like=True, tag=True):
    pass


class _Call(_Message):
    call_id: int | None
    """None for a notification."""
    target: int
    path: list[str]
    """The properties that lead from the target to a part of it, then the method."""
    arguments: Raw


class _Cancel(_Message):
    call_id: int


class _Release(_Message):
    target: int


class _Answer(_Message):
    call_id: int


class _Returned(_Answer):
    value: Raw


class _Cancelled(_Answer):
    pass


class _Raised(_Answer):
    kind: str
    message: str
    refusal: RpcError | None = None
    errno: int | None = None
    filename: Path | None = None
    original: Interface | None = None


class _Reference(Struct, array_like=True):
    target: int
    path: list[str]
    is_senders: bool


class _Original(Interface):
    """Holds an error while the peer has a `ForeignError` for it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class _Method(Struct):
    signature: inspect.Signature
    arguments: Any
    """A struct with a field for each parameter."""
    value: Any
    is_request: bool


class Peer:
    """One end of a connection. Calls work while `run` runs."""

    def __init__(self, name: str, streams: Streams, root: Interface | None = None) -> None:
        """`name` is for messages. `root` is what the other end's `Peer.root` leads to."""
        self.before_request: Callable[[], None] = lambda: None
        self.before_close: Callable[[], None] = lambda: None
        """It runs when the stream has ended, before any call fails or is cancelled."""
        self._name = name
        self._streams = streams
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(_ROOT + 1)
        self._exported: dict[int, Interface] = {_ROOT: root} if root else {}
        self._awaited: dict[int, asyncio.Future[_Answer]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._tasks = Background()
        self._is_closed = False

    def root(self, interface: type[SomeInterface]) -> SomeInterface:
        kind: type = interface
        proxy: SomeInterface = _proxy_class(kind)(self, _ROOT, [])
        return proxy

    async def run(self) -> None:
        """Until the stream ends. Then open calls fail, and those being served are cancelled."""
        buffer = bytearray()
        try:
            while data := await self._streams.read():
                buffer += data
                while message := _take_message(buffer):
                    self._receive(message)
        except (ValueError, LookupError, OSError) as error:
            logger.warning("Ending the connection to %s: %s", self._name, error)
        finally:
            self._is_closed = True
            self.before_close()
            for answer in self._awaited.values():
                if not answer.done():
                    answer.set_exception(DisconnectedError(self._name))
            await self._tasks.cancel()
            self._exported.clear()

    async def request(self, target: int, path: list[str], method: _Method, arguments: Any) -> Any:
        if self._is_closed:
            raise DisconnectedError(self._name)
        self.before_request()
        call_id = next(self._ids)
        self._send(_Call(call_id, target, path, self._encode(arguments)))
        answer = self._awaited[call_id] = self._loop.create_future()
        try:
            await asyncio.wait([answer])
        except asyncio.CancelledError:
            self._send(_Cancel(call_id))
            # The outcome is decoded all the same, so that any reference in it is released.
            with suppress(Exception):
                self._outcome(await answer, method)
            raise
        finally:
            del self._awaited[call_id]
        return self._outcome(answer.result(), method)

    def notify(self, target: int, path: list[str], arguments: Any) -> None:
        self._send(_Call(None, target, path, self._encode(arguments)))

    def _outcome(self, answer: _Answer, method: _Method) -> Any:
        match answer:
            case _Returned():
                return self._decode(answer.value, method.value)
            case _Raised():
                raise _error_from(answer)
        raise asyncio.CancelledError

    def _receive(self, data: bytes) -> None:
        message = self._decode(data, _Call | _Cancel | _Release | _Returned | _Raised | _Cancelled)
        match message:
            case _Call():
                self._serve(message)
            case _Cancel(call_id) if call_id in self._serving:
                # A task that is cancelled before its first step would never answer.
                self._loop.call_soon(self._serving[call_id].cancel)
            case _Release(target):
                del self._exported[target]
            case _Answer(call_id) if (answer := self._awaited.get(call_id)) and not answer.done():
                answer.set_result(message)

    def _serve(self, call: _Call) -> None:
        *parts, name = call.path
        target = _part_of(self._exported[call.target], parts)
        method = _methods_of(_interface_of(target))[name]
        try:
            arguments = msgspec.structs.asdict(self._decode(call.arguments, method.arguments))
        except msgspec.ValidationError as error:
            if call.call_id is None:
                raise  # There is nobody to tell, and later calls may depend on this one.
            self._send(_describe(call.call_id, error))
            return
        function = getattr(target, name)
        if call.call_id is not None and method.is_request:
            answering = self._answer(call.call_id, function, arguments)
            self._serving[call.call_id] = self._tasks.start(answering)
            return
        try:
            function(**arguments)
        except Exception:
            logger.exception("The notification %s from %s failed", name, self._name)

    async def _answer(self, call_id: int, function: Any, arguments: dict[str, Any]) -> None:
        try:
            self._send(_Returned(call_id, self._encode(await function(**arguments))))
        except asyncio.CancelledError:
            self._send(_Cancelled(call_id))
        except Exception as error:
            self._send(_describe(call_id, error))
        finally:
            del self._serving[call_id]

    def _send(self, message: _Message) -> None:
        if self._is_closed:
            return
        data = bytes(self._encode(message))
        if len(data) > MESSAGE_BYTES:
            raise CoveyError("limit", f"A message for {self._name} is too large to send.")
        self._streams.write(len(data).to_bytes(_HEADER_BYTES) + data)

    def _encode(self, value: object) -> Raw:
        try:
            return Raw(msgspec.msgpack.encode(value, enc_hook=self._to_wire))
        except UnicodeEncodeError:
            return Raw(msgspec.msgpack.encode(well_formed(value), enc_hook=self._to_wire))

    def _decode(self, data: bytes | Raw, kind: Any) -> Any:
        return msgspec.msgpack.decode(data, type=kind, dec_hook=self._from_wire)

    def _to_wire(self, value: object) -> object:
        match value:
            case Path():
                return os.fsencode(value)
            case _Proxy() if value.peer_ is self:
                return _Reference(value.target_, value.path_, is_senders=False)
            case _Proxy(peer_=Peer(_is_closed=True) as gone):
                raise DisconnectedError(gone._name)
            case Interface():
                target = next(self._ids)
                self._exported[target] = value
                return _Reference(target, [], is_senders=True)
        raise TypeError(f"A {type(value).__name__} cannot be sent to another process.")

    def _from_wire(self, kind: type, value: Any) -> object:
        if kind is Path:
            return Path(os.fsdecode(value))
        reference = msgspec.convert(value, _Reference)
        if not reference.is_senders:
            return _part_of(self._exported[reference.target], reference.path)
        proxy = _proxy_class(kind)(self, reference.target, [])
        weakref.finalize(proxy, self._release, reference.target)
        return proxy

    def _release(self, target: int) -> None:
        """The garbage collector calls this on any thread, perhaps after the loop has closed."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._send, _Release(target))


def deferred(
    interface: type[SomeInterface],
    find: Callable[[], Awaitable[SomeInterface]],
    find_now: Callable[[], SomeInterface | None],
) -> SomeInterface:
    """A proxy for whichever proxy these give at each call: `find_now` for a notification.

    A notification for which there is none is dropped.
    """
    kind: type = interface
    proxy: SomeInterface = _proxy_class(kind)(_Finder(find, find_now), _ROOT, [])
    return proxy


class _Finder(Struct):
    find: Callable[[], Awaitable[Any]]
    find_now: Callable[[], Any]

    async def request(self, target: int, path: list[str], method: _Method, arguments: Any) -> Any:
        found: _Proxy = await self.find()
        return await found.peer_.request(found.target_, [*found.path_, *path], method, arguments)

    def notify(self, target: int, path: list[str], arguments: Any) -> None:
        if found := self.find_now():
            found.peer_.notify(found.target_, [*found.path_, *path], arguments)


class _Proxy:
    """The names end in an underscore so that they cannot clash with those of an interface."""

    def __init__(
        self, peer: Peer | _Finder, target: int, path: list[str], whole: object = None
    ) -> None:
        self.peer_ = peer
        self.target_ = target
        self.path_ = path
        self.whole_ = whole
        """The proxy of which this is a part. The target is released when that one goes."""


@cache
def _proxy_class(interface: type) -> Any:
    members: dict[str, Any] = {
        name: _forwarder(name, method) for name, method in _methods_of(interface).items()
    }
    members |= {name: _part_proxy(name, kind) for name, kind in _parts_of(interface).items()}
    return type(f"Remote{interface.__name__}", (_Proxy, interface), members)


def _forwarder(name: str, method: _Method) -> Callable[..., Any]:
    def pack(*args: Any, **kwargs: Any) -> Any:
        bound = method.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return method.arguments(**bound.arguments)

    async def request(proxy: _Proxy, /, *args: Any, **kwargs: Any) -> Any:
        path = [*proxy.path_, name]
        return await proxy.peer_.request(proxy.target_, path, method, pack(*args, **kwargs))

    def notify(proxy: _Proxy, /, *args: Any, **kwargs: Any) -> None:
        proxy.peer_.notify(proxy.target_, [*proxy.path_, name], pack(*args, **kwargs))

    return request if method.is_request else notify


def _part_proxy(name: str, interface: type) -> property:
    def get(proxy: _Proxy) -> Any:
        return _proxy_class(interface)(proxy.peer_, proxy.target_, [*proxy.path_, name], proxy)

    return property(get)


def _interface_of(target: object) -> type:
    return next(kind for kind in type(target).__mro__ if Interface in kind.__bases__)


def _part_of(target: Interface, path: list[str]) -> Interface:
    for name in path:
        if name not in _parts_of(_interface_of(target)):
            raise LookupError(f"there is no part {name!r}")
        target = getattr(target, name)
    return target


@cache
def _parts_of(interface: type) -> dict[str, type]:
    return {
        name: get_type_hints(member.fget)["return"]
        for name, member in vars(interface).items()
        if isinstance(member, property)
    }


@cache
def _methods_of(interface: type) -> dict[str, _Method]:
    return {
        name: _describe_method(member)
        for name, member in vars(interface).items()
        if inspect.isfunction(member) and not name.startswith("_")
    }


def _describe_method(function: Callable[..., Any]) -> _Method:
    hints = get_type_hints(function)
    _, *parameters = inspect.signature(function).parameters.values()
    fields = [(parameter.name, hints[parameter.name]) for parameter in parameters]
    return _Method(
        inspect.Signature(parameters),
        msgspec.defstruct(function.__name__, fields),
        hints["return"],
        is_request=inspect.iscoroutinefunction(function),
    )


def _take_message(buffer: bytearray) -> bytes | None:
    """Remove the first message from what has been read, if it is whole."""
    if len(buffer) < _HEADER_BYTES:
        return None
    size = int.from_bytes(buffer[:_HEADER_BYTES])
    if not 0 < size <= MESSAGE_BYTES:
        raise ValueError(f"it sent something other than a message: {bytes(buffer[:80])!r}")
    if len(buffer) < _HEADER_BYTES + size:
        return None
    message = bytes(buffer[_HEADER_BYTES : _HEADER_BYTES + size])
    del buffer[: _HEADER_BYTES + size]
    return message


def _describe(call_id: int, error: Exception) -> _Raised:
    raised = _Raised(call_id, type(error).__name__, str(error))
    match error:
        case CoveyError():
            raised.refusal = RpcError(error.code, raised.message, error.details)
        case PortableError():
            pass
        case OSError():
            raised.kind = "TimeoutError" if isinstance(error, TimeoutError) else "OSError"
            if error.errno and error.strerror:
                raised.errno, raised.message = error.errno, error.strerror
                if isinstance(error.filename, str | bytes | Path):
                    raised.filename = Path(os.fsdecode(error.filename))
        case ForeignError():
            raised.original = error.original
        case _:
            raised.message, raised.original = repr(error), _Original(error)
    return raised


def _error_from(raised: _Raised) -> Exception:
    if isinstance(raised.original, _Original):
        return raised.original.error
    if refusal := raised.refusal:
        return CoveyError(refusal.code, refusal.message, refusal.details)
    if raised.errno:
        return OSError(raised.errno, raised.message, raised.filename and str(raised.filename))
    kinds: dict[str, type[Exception]] = {"OSError": OSError, "TimeoutError": TimeoutError}
    kinds |= PortableError.kinds
    if raised.kind in kinds and not raised.original:
        return kinds[raised.kind](raised.message)
    return ForeignError(raised.message, raised.original)
