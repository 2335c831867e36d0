"""Another program's conversation, in terms that do not depend on the program."""

import hashlib
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from covey.protocol.content import Block, Usage
from covey.protocol.events import TurnEnd
from covey.protocol.methods.imports import HistorySource
from covey.protocol.state import TITLE_LENGTH

LONGEST_GIVEN_TITLE = 200

COVEY_OPENINGS = ("[From Covey, which runs this session]", "You are taking over a conversation")
"""How Covey begins a prompt to an agent. These outlast the deletion of its own session."""


@dataclass
class Prompt:
    time: int
    text: str
    images: Sequence[str] = ()
    """Base64, not yet validated."""


@dataclass
class Notice:
    """What the program said in the user's role, such as that a background task has ended."""

    time: int
    text: str


@dataclass
class Reply:
    """A part of an assistant's message."""

    time: int
    blocks: list[Block]
    message_id: str | None = None
    """Where the program tells which parts belong together."""
    usage: Usage | None = None
    """Of the whole message."""


@dataclass
class Result:
    time: int
    call_id: str
    text: str
    failed: bool = False
    images: Sequence[str] = ()


@dataclass
class Compaction:
    time: int
    summary: str


@dataclass
class Ending:
    time: int
    end: TurnEnd


Item = Prompt | Notice | Reply | Result | Compaction | Ending


@dataclass
class History:
    source: HistorySource
    source_id: str
    cwd: str
    items: list[Item] = field(default_factory=list)
    given_title: str = ""
    skipped_lines: int = 0
    lacks_start: bool = False
    """It is a fork, and the file that holds what came before is gone."""
    names_covey: bool = False
    """Its file names Covey as the program that started it."""

    @property
    def session_id(self) -> str:
        """The same in every home and from every copy of the file, so no import is a duplicate."""
        return hashlib.sha256(f"{self.source}:{self.source_id}".encode()).hexdigest()[:16]

    @property
    def title(self) -> str:
        if given := " ".join(self.given_title.split()):
            return given[:LONGEST_GIVEN_TITLE]
        line = self._opening.partition("\n")[0].strip()
        if len(line) <= TITLE_LENGTH:
            return line
        return textwrap.wrap(line[: 2 * TITLE_LENGTH], TITLE_LENGTH - 1)[0] + "…"

    @property
    def bears_covey_mark(self) -> bool:
        return self.names_covey or self._opening.startswith(COVEY_OPENINGS)

    @property
    def _opening(self) -> str:
        return next((item.text.strip() for item in self.items if isinstance(item, Prompt)), "")
