"""A branch as alternating turns that any provider accepts, whatever happened on it."""

import hashlib
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from covey.models.catalog import Provider
from covey.models.estimate import BYTES_PER_TOKEN, IMAGE_TOKENS, text_tokens
from covey.models.presets import ImageLimit
from covey.models.wire_json import json_object
from covey.protocol.compaction import ContextSummary, Gap
from covey.protocol.content import Block, Image, Reasoning, Text, ToolCall
from covey.protocol.events import (
    AssistantMessage,
    ContextNote,
    ContextSetup,
    ContextTrimmed,
    Entry,
    StepWarning,
    ToolResult,
    TurnEnd,
    UserMessage,
)
from covey.protocol.images import LoadImages, is_reference, size_of
from covey.protocol.limits import ATTACHMENTS
from covey.protocol.senders import with_heading

REASONING_FIELDS = ("reasoning_content", "reasoning")
"""The fields of a Chat Completions message that hold nothing but reasoning, as plain text."""
GO_ON = "Go on."
"""This is sent where the order of roles needs a message from the user, and there is none."""

_UNANSWERED = "This call was interrupted, and its effects are unknown. Check before repeating it."
_NO_OUTPUT = "(no output)"
_IMAGE_REMOVED = "[An image was here. It was removed because the provider refused it.]"
_IMAGE_TOO_OLD = "[The image {name!r} was here. It was left out to keep the request small enough.]"
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Result(Struct):
    call_id: str
    text: str = _UNANSWERED
    failed: bool = True
    images: Sequence[Image] = ()

    @property
    def image_caption(self) -> str:
        """The text that goes before its images, where a protocol cannot keep them in the result."""
        return f"From the tool call {self.call_id}:"


class Said(Struct):
    """One message in the user's role. It has text, images or both."""

    text: str
    images: Sequence[Image] = ()


class UserTurn(Struct):
    results: list[Result] = []
    """One for each call of the turn before, in the order of the calls."""
    messages: list[Said] = []


class AssistantTurn(Struct):
    blocks: list[Block]
    """They include some text or a call, and any `wire` in them is fit for this model."""


Turn = UserTurn | AssistantTurn


class History:
    """Grows with a branch. Only the last turn changes, unless `revision` does."""

    def __init__(self, provider: Provider, model: str) -> None:
        self._provider = provider
        self._model = f"{provider.name}/{model}"
        self._entries_read = 0
        self._call_ids: set[str] = set()
        self._awaited: dict[str, Result] = {}
        self._blank_reasoning: Reasoning | None = None
        self._shortfall = 0
        self._user_messages: dict[int, Said] = {}
        """The messages that a summary may keep, unchanged, by their number on the branch."""
        self._image_limit = provider.preset.images if provider.preset else ImageLimit()
        self._with_images: list[Result | Said] = []
        """The messages and results that still have images, oldest first."""
        self._unseen_images = 0
        """How many images have come since the last reply."""
        self._messages_read = self._messages_answered = 0
        self.logged_window: int | None = None
        self.setup = ContextSetup(system="", tools=[])
        self.turns: list[Turn] = []
        self.revision = 0
        self.is_paused = False
        """Whether the provider paused the last reply, and goes on if it gets that back."""
        self.has_failed = False
        """Whether a turn has failed since the last reply."""
        self.longest_cut = 0
        """The most tokens that this model had written when an output cap cut its reply."""
        self.warnings: set[str] = set()
        """What the person has been told already."""
        self.text_tokens = 0
        """An estimate of the request's text, which is seldom too high."""

    @property
    def images(self) -> int:
        return sum(len(holder.images) for holder in self._with_images)

    @property
    def tokens(self) -> int:
        """The size of a request: the estimate, corrected by the provider's last count."""
        return self.text_tokens + self.images * IMAGE_TOKENS + self._shortfall

    def extend(self, branch: Sequence[Entry]) -> None:
        for entry in branch[self._entries_read :]:
            self.text_tokens += text_tokens(entry)
            self._add(entry)
            self._note(entry)
        self._entries_read = len(branch)

    async def load_images(self, load: LoadImages) -> None:
        """Replace the references to the request's images with their data."""
        images = (image for holder in self._with_images for image in holder.images)
        if references := {image.data for image in images if is_reference(image.data)}:
            data = await load(references)
            for holder in self._with_images:
                holder.images = [
                    replace(it, data=data.get(it.data, it.data)) for it in holder.images
                ]

    def _add(self, entry: Entry) -> None:
        match entry:
            case ToolResult():
                self._add_result(entry)
            case AssistantMessage():
                self._add_reply(entry)
            case UserMessage():
                self._add_message(entry)
            case ContextNote():
                self._say(Said(entry.text))
            case ContextSummary():
                self._start_from(entry)
            case ContextSetup():
                self._set_up(entry)
            case ContextTrimmed():
                if entry.drop == "images":
                    self._drop_images()
                else:
                    self._drop_reasoning()
                self._start_revision()

    def _note(self, entry: Entry) -> None:
        """Follow the entries that add nothing to a request."""
        match entry:
            case Gap():
                self._messages_read += entry.user_messages
            case StepWarning():
                self.warnings.add(entry.text)
            case TurnEnd(outcome="failed"):
                self.has_failed = True

    def _set_up(self, setup: ContextSetup) -> None:
        self.text_tokens -= text_tokens(self.setup)
        if setup != self.setup:
            self.setup = setup
            self._start_revision()

    def _add_message(self, message: UserMessage) -> None:
        said = self._user_messages[self._messages_read] = Said(_with_files(message), message.images)
        self._messages_read += 1
        self._say(replace(said))

    def _start_from(self, summary: ContextSummary) -> None:
        """The summary goes after the kept messages that it tells of, and before the unread ones."""
        kept = {n: said for n, said in self._user_messages.items() if n in summary.kept}
        self._user_messages = kept
        self.turns, self._awaited, self._call_ids = [], {}, set()
        self._with_images, self._unseen_images = [], 0
        answered = [said for n, said in kept.items() if n < self._messages_answered]
        unread = [said for n, said in kept.items() if n >= self._messages_answered]
        for said in (*answered, Said(summary.for_model)):
            self._say(replace(said))
            self._unseen_images = 0
        for said in unread:
            self._say(replace(said))

        kept_tokens = sum(len(said.text.encode()) for said in kept.values()) // BYTES_PER_TOKEN
        self.text_tokens = text_tokens(self.setup) + text_tokens(summary) + kept_tokens
        self._shortfall = 0  # The provider's last count was of the context before the summary.
        self._start_revision()

    def _say(self, said: Said) -> None:
        if not said.text.strip():
            said.text = ""
        if not (said.text or said.images):
            return
        if self.turns and isinstance(last := self.turns[-1], UserTurn):
            last.messages.append(said)
        else:
            self.turns.append(UserTurn(messages=[said]))
        self._count_images(said)

    def _add_result(self, entry: ToolResult) -> None:
        if result := self._awaited.pop(entry.call_id, None):
            result.text = entry.text if entry.text.strip() else _NO_OUTPUT
            result.failed = entry.state != "done"
            result.images = entry.images
            self._count_images(result)

    def _count_images(self, holder: Result | Said) -> None:
        """Past the provider's limit, the oldest images leave until half of it is free.

        Each time costs the prompt cache, so it should be rare. Images that the model has not seen
        leave only if they alone pass the limit, and never as many as one prompt can attach.
        """
        if not holder.images:
            return
        self._with_images.append(holder)
        self._unseen_images += len(holder.images)
        if self._share_of_image_limit() <= 1:
            return
        before = self.images
        while self.images > self._unseen_images and self._share_of_image_limit() > 0.5:
            self._drop_oldest_image()
        while self.images > ATTACHMENTS and self._share_of_image_limit() > 1:
            self._drop_oldest_image()
        if self.images < before:
            self._start_revision()

    def _share_of_image_limit(self) -> float:
        size = sum(size_of(image.data) for holder in self._with_images for image in holder.images)
        return max(self.images / self._image_limit.count, size / self._image_limit.size)

    def _drop_oldest_image(self) -> None:
        holder = self._with_images[0]
        oldest, *holder.images = holder.images
        holder.text = f"{holder.text}\n\n{_IMAGE_TOO_OLD.format(name=oldest.name)}".lstrip("\n")
        if not holder.images:
            del self._with_images[0]

    def _learn_from(self, own: AssistantMessage) -> None:
        """What a reply of this very model tells of its limits and its way to count."""
        self.logged_window = own.context_window or self.logged_window
        if own.stop == "length":
            self.longest_cut = max(self.longest_cut, own.usage.output_tokens, 1)
        if own.usage.input_tokens:
            counted = own.usage.input_tokens + own.usage.output_tokens
            self._shortfall = max(self._shortfall + counted - self.tokens, 0)

    def _add_reply(self, message: AssistantMessage) -> None:
        if message.model == self._model:
            self._learn_from(message)

        self.has_failed, self._unseen_images = False, 0
        self.is_paused = message.stop == "pause" and message.model == self._model
        self._awaited = {}
        self._messages_answered = self._messages_read
        blocks = self._replayable(message)
        if all(isinstance(block, Reasoning) for block in blocks):
            return
        results = []
        for position, block in enumerate(blocks):
            if isinstance(block, ToolCall):
                blocks[position] = call = self._valid_call(block, message)
                results.append(Result(call.id))
                self._awaited.setdefault(block.id, results[-1])

        if self.turns and isinstance(last := self.turns[-1], AssistantTurn):
            last.blocks += blocks
        else:
            if not self.turns:
                self._say(Said(GO_ON))  # an imported conversation may start with a reply
            self.turns.append(AssistantTurn(self._with_reasoning_field(blocks)))
        if results:
            self.turns.append(UserTurn(results))

    def _replayable(self, message: AssistantMessage) -> list[Block]:
        if message.stop == "interrupted":
            return [Text(message.text)] if message.text.strip() else []
        # These providers accept the reasoning of one of their models in a request to another. A
        # router does not.
        shared = self._provider.protocol == "anthropic" or self._provider.dialect == "deepseek"
        own = message.model == self._model or (shared and self._is_from_provider(message))
        blocks: list[Block] = []
        for block in message.blocks:
            if isinstance(block, Text) and not block.text.strip():
                continue
            if own and block.wire and block.wire.get("protocol") == self._provider.protocol:
                blocks.append(block)
            elif not isinstance(block, Reasoning):
                blocks.append(replace(block, wire=None))
        return blocks

    def _with_reasoning_field(self, blocks: list[Block]) -> list[Block]:
        """A server that has sent plain reasoning may insist on that field in each later turn."""
        thoughts = [block for block in blocks if isinstance(block, Reasoning)]
        if not thoughts:
            return [self._blank_reasoning, *blocks] if self._blank_reasoning else blocks
        first = thoughts[0]
        if (first.wire or {}).get("field") in REASONING_FIELDS and not _is_sealed(first):
            self._blank_reasoning = replace(first, text="")
        return blocks

    def _valid_call(self, call: ToolCall, message: AssistantMessage) -> ToolCall:
        """Chat servers get their own ids back as they were. Elsewhere ids must not repeat."""
        call_id = call.id
        as_issued = self._provider.protocol == "openai-chat" and message.model == self._model
        fits = _PORTABLE_ID.fullmatch(call_id) and call_id not in self._call_ids
        if not (as_issued or fits):
            seed = f"{len(self._call_ids)} {call_id}".encode(errors="replace")
            call_id = f"call_{hashlib.sha256(seed).hexdigest()[:24]}"
        self._call_ids.add(call_id)
        # A model gets its own words back where they can be sent, as its provider may seal them.
        written = call.original
        sent = written if written and json_object(written.arguments) is not None else call
        name = _NOT_IN_A_NAME.sub("_", sent.name)[:64] or "unnamed"
        arguments = "{}" if json_object(sent.arguments) is None else sent.arguments
        return ToolCall(call_id, name, arguments, call.wire)

    def _is_from_provider(self, message: AssistantMessage) -> bool:
        return message.model.partition("/")[0] == self._provider.name

    def _start_revision(self) -> None:
        """Call after any change to what was already sent: sealed reasoning is bound to that."""
        self.revision += 1
        for turn in self.turns:
            if isinstance(turn, AssistantTurn):
                turn.blocks = [block for block in turn.blocks if not _is_sealed(block)]

    def _drop_reasoning(self) -> None:
        self._blank_reasoning = None
        for turn in self.turns:
            if isinstance(turn, AssistantTurn):
                kept = [block for block in turn.blocks if not isinstance(block, Reasoning)]
                turn.blocks = [replace(block, wire=None) for block in kept]

    def _drop_images(self) -> None:
        holders: list[Result | Said] = [*self._with_images, *self._user_messages.values()]
        self._with_images = []
        for holder in holders:
            if holder.images:
                holder.text = f"{holder.text}\n\n{_IMAGE_REMOVED}".lstrip("\n")
                holder.images = ()


def _is_sealed(block: Block) -> bool:
    """Signed or encrypted reasoning is kept as the provider's `item`; plain text needs none."""
    return isinstance(block, Reasoning) and "item" in (block.wire or {})


def _with_files(message: UserMessage) -> str:
    files = [f"<file name={file.name!r}>\n{file.text}\n</file>" for file in message.files]
    return "\n\n".join(filter(None, [*files, with_heading(message.text, message.sender)]))
