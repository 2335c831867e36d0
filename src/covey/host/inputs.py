"""Turning what a person sends into an input in the inbox."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec.structs import replace

from covey.machine.images import load_image
from covey.protocol import limits
from covey.protocol.content import Image, TextFile
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.events import Input, InputQueued, SessionResumed
from covey.protocol.methods.sessions import Attachment, SessionPrompt
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

_with_command: ContextVar[list[Attachment]] = ContextVar("attachments of a slash command")


@contextmanager
def attaching(attachments: list[Attachment]) -> Iterator[list[Attachment]]:
    """The first prompt that the block sends takes these along, which empties the yielded list."""
    left = list(attachments)
    token = _with_command.set(left)
    try:
        yield left
    finally:
        left.clear()  # A turn that began in the block has a copy of its context.
        _with_command.reset(token)


async def prepare_input(prompt: SessionPrompt) -> Input:
    """Validate a prompt and its attachments. The input has no id until it is enqueued."""
    carried = _with_command.get([])
    attachments = [*prompt.attachments, *carried]
    carried.clear()
    if len(attachments) > limits.ATTACHMENTS:
        raise over_limit("number of attachments", limits.ATTACHMENTS, "files")
    attached = [await asyncio.to_thread(_load, attachment) for attachment in attachments]
    images = [item for item in attached if isinstance(item, Image)]
    files = [item for item in attached if isinstance(item, TextFile)]
    return checked(Input("", prompt.delivery, prompt.text, images, files, prompt.limits))


class UnscreenedTurns:
    """Each session's latest turn on another machine, if a feature had no hook for its inputs.

    While that turn is open, an input needs no word from the machine. Afterwards the machine is
    asked again, but the input is also taken if the link is cut.
    """

    def __init__(self) -> None:
        self._turns: dict[str, int] = {}

    def note(self, session: SessionState, *, has_hook: bool) -> None:
        if has_hook:
            self._turns.pop(session.session_id, None)
        elif session.machine and session.turn:
            self._turns[session.session_id] = session.turn.seq

    def __contains__(self, session: SessionState) -> bool:
        return session.turn is not None and self._turns.get(session.session_id) == session.turn.seq

    @contextmanager
    def despite_cut(self, session: SessionState) -> Iterator[None]:
        """Leave the block if the machine is out of reach and the latest turn had no hook."""
        try:
            yield
        except CoveyError as error:
            is_cut = error.code == "unavailable" and error.details.kind == "machine"
            if not (is_cut and session.session_id in self._turns):
                raise


def checked(new: Input) -> Input:
    if not (new.text.strip() or new.images or new.files):
        raise invalid("The prompt is empty.", field="$.text")
    texts = [new.text, *(file.text for file in new.files)]
    if sum(len(text.encode()) for text in texts) > limits.PROMPT_BYTES:
        raise over_limit("prompt", limits.PROMPT_BYTES, "bytes")
    return new


def enqueue(tx: Transaction, session: SessionState, new: Input) -> str:
    """Returns the input's id. Only a person's input resumes a stopped session."""
    if len(session.inbox) >= limits.INBOX_INPUTS:
        raise over_limit("inbox", limits.INBOX_INPUTS, "inputs")
    if session.stopped_by and new.delivery != "inject" and new.sender is None:
        tx.append(session, SessionResumed())
    return deliver(tx, session, new)


def deliver(tx: Transaction, session: SessionState, new: Input, before: str | None = None) -> str:
    """Queue an input even if the inbox is full, as for a reply. Its id is the event's `seq`."""
    input_id = str(session.seq + 1)
    tx.append(session, InputQueued(replace(new, input_id=input_id), before))
    return input_id


def _load(attachment: Attachment) -> Image | TextFile:
    try:
        image = load_image(attachment.data, attachment.name)
        return image or TextFile(attachment.name, attachment.data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        cause = "it is neither an image nor UTF-8 text. Put it in the folder and name it instead."
    except ValueError as error:
        cause = str(error)
    raise invalid(f"Cannot attach {attachment.name}: {cause}", field="$.attachments")
