"""A call to another process behaves like one within this process."""

import asyncio
import gc
import os
import socket
import weakref
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from covey.machine.rpc import DisconnectedError, ForeignError, Interface, Peer, PortableError
from covey.protocol.errors import CoveyError, not_found
from tests.support import eventually


class JamError(PortableError):
    pass


class Listener(Interface):
    def hear(self, word: str) -> None: ...

    async def confirm(self) -> bool: ...


class Shelf(Interface):
    async def look_up(self, path: Path, *, suffix: str = ".txt") -> list[Path]: ...


class Desk(Interface):
    @property
    def shelf(self) -> Shelf: ...

    async def dictate(self, words: list[str], listener: Listener) -> bool: ...

    async def fail(self, how: str) -> None: ...

    async def hang(self, listener: Listener) -> None: ...


class RealShelf(Shelf):
    async def look_up(self, path, *, suffix=".txt"):
        return [path.with_suffix(suffix)]


class RealDesk(Desk):
    shelf = RealShelf()

    async def dictate(self, words, listener):
        for word in words:
            listener.hear(word)
        return await listener.confirm()

    async def fail(self, how):
        raise {
            "refusal": not_found("pen", "red"),
            "file": FileNotFoundError(2, "No such file", "a.txt"),
            "portable": JamError("Stuck."),
            "bug": KeyError("k"),
        }[how]

    async def hang(self, listener):
        listener.hear("hanging")
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            listener.hear("cleaned up")

    async def secret(self):
        raise AssertionError("It is no part of the interface.")


class Ear(Listener):
    def __init__(self, error=None):
        self.words = []
        self._error = error

    def hear(self, word):
        self.words.append(word)

    async def confirm(self):
        if self._error:
            raise self._error
        return True


class SocketStreams:
    def __init__(self, reader, writer):
        self.read = lambda: reader.read(7)  # Messages arrive in pieces.
        self.write = writer.write


@asynccontextmanager
async def running(name, sock, root=None):
    reader, writer = await asyncio.open_connection(sock=sock)
    peer = Peer(name, SocketStreams(reader, writer), root)
    task = asyncio.create_task(peer.run())
    task.add_done_callback(lambda _: writer.close())
    yield peer
    writer.close()
    await task


@pytest.fixture
async def desk():
    near, far = socket.socketpair()
    async with running("the client", far, RealDesk()), running("the desk", near) as peer:
        yield peer.root(Desk)


async def test_values_parts_and_callbacks_cross(desk):
    not_utf8 = Path(os.fsdecode(b"/caf\xe9"))
    assert await desk.shelf.look_up(not_utf8) == [not_utf8.with_suffix(".txt")]
    ear = Ear()
    assert await desk.dictate(["one", "two"], listener=ear) is True
    assert ear.words == ["one", "two"]

    gone = weakref.ref(ear)
    del ear
    await eventually(lambda: gc.collect() >= 0 and gone() is None)


async def test_errors_keep_their_kind(desk):
    with pytest.raises(CoveyError) as refusal:
        await desk.fail("refusal")
    assert (refusal.value.code, refusal.value.details.id) == ("not-found", "red")
    with pytest.raises(FileNotFoundError, match=r"No such file: 'a\.txt'"):
        await desk.fail("file")
    with pytest.raises(JamError, match=r"^Stuck\.$"):
        await desk.fail("portable")
    with pytest.raises(ForeignError, match="KeyError"):
        await desk.fail("bug")

    own = LookupError("mine")
    with pytest.raises(LookupError) as passed_back:
        await desk.dictate([], Ear(own))
    assert passed_back.value is own


async def test_a_request_with_wrong_arguments_fails_alone(desk):
    with pytest.raises(ForeignError, match="Expected `str`, got `int`"):
        await desk.fail(7)
    assert await desk.dictate([], Ear())


async def test_a_cancel_waits_for_the_clean_up(desk):
    ear = Ear()
    call = asyncio.create_task(desk.hang(ear))
    await eventually(lambda: ear.words)
    call.cancel()
    await asyncio.wait([call])
    assert (call.cancelled(), ear.words) == (True, ["hanging", "cleaned up"])


async def test_a_call_outside_the_interface_ends_the_connection_and_its_open_calls(desk):
    ear = Ear()
    call = asyncio.create_task(desk.hang(ear))
    await eventually(lambda: ear.words)
    desk.peer_.notify(0, ["secret"], {})
    with pytest.raises(DisconnectedError, match="the desk"):
        await call
    with pytest.raises(DisconnectedError):
        await desk.fail("bug")
