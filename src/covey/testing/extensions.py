"""A kit for testing an extension in a real Covey, with a scripted model and a home of its own."""

import asyncio
import os
import tempfile
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from covey.app import open_host
from covey.client.client import client_over
from covey.client.in_process import InProcessTransport
from covey.client.scope import Scope
from covey.client.session import Session
from covey.host.host import Host, HostOptions
from covey.protocol import frames
from covey.protocol.asks import Answer, Answers, Ask, Question, Questions
from covey.protocol.events import Event
from covey.protocol.extensions import ExtensionNotice
from covey.protocol.methods.extensions import ExtensionInfo, ExtensionList
from covey.protocol.methods.sessions import SessionCommand, SessionCreate, SessionLog
from covey.protocol.methods.tree import SessionBranch
from covey.settings.home import Home
from covey.testing.server import ScriptedModel
from covey.testing.steps import Calls, Say, Step, call

__all__ = ["Trial", "trial"]

_CONFIG = """
[providers.scripted]
protocol = "openai-chat"
base_url = "{base_url}"
"""


@asynccontextmanager
async def trial(file: str | os.PathLike[str]) -> AsyncIterator["Trial"]:
    """A session with the extension, in an empty folder. It raises if the file does not load."""
    location = await asyncio.to_thread(os.path.realpath, file)
    with tempfile.TemporaryDirectory(prefix="covey-trial-") as scratch:
        async with ScriptedModel() as model:
            home, cwd = await asyncio.to_thread(_make_folders, Path(scratch), model)
            async with (
                open_host(Home(home), HostOptions()) as host,
                client_over(InProcessTransport(host)) as client,
                client.events() as stream,
                Scope() as scope,
            ):
                create = SessionCreate(
                    str(cwd), model="scripted/model", mode="full", extensions=[location]
                )
                session = client.session((await client.call(create)).session_id)
                opened = Trial(host, session, model, cwd, location)
                if error := (await opened._info()).error:
                    raise AssertionError(f"The extension does not load. {error}")
                scope.start(opened._answer_questions(stream))
                yield opened


def _make_folders(scratch: Path, model: ScriptedModel) -> tuple[Path, Path]:
    home, cwd = scratch.resolve() / "home", scratch.resolve() / "project"
    home.mkdir()
    cwd.mkdir()
    (home / "config.toml").write_text(_CONFIG.format(base_url=model.base_url))
    return home, cwd


class Trial:
    def __init__(
        self, host: Host, session: Session, model: ScriptedModel, cwd: Path, location: str
    ) -> None:
        self.model = model
        """Its `requests` hold all that the model was sent."""
        self.cwd = cwd
        self.questions: list[str] = []
        """Those that the person has been asked."""
        self._host = host
        self._session = session
        self._location = location
        self._answers: deque[str] = deque()

    async def prompt(self, text: str, *steps: Step) -> str:
        """Run a turn in which the model takes `steps`, or says "Done.". Returns its reply."""
        self.model.script(*steps or [Say("Done.")])
        reply = await self._session.run(text)
        if reply.outcome != "completed":
            raise AssertionError(f"The turn ended as {reply.outcome}: {reply.error}")
        return reply.text

    async def tool(self, name: str, /, **arguments: object) -> str:
        """Run a turn in which the model calls a tool. Returns the result that it is sent."""
        await self.prompt(f"Use {name}.", Calls(call(name, **arguments)), Say("Done."))
        return self.model.requests[-1].results[-1].text

    async def command(self, name: str, args: str = "") -> str:
        """Run a slash command. One that fails raises `CoveyError`."""
        return (await self._host.request(SessionCommand(self._session.id, name, args))).text

    def answer(self, *answers: str) -> None:
        """What the person will say to the next questions. They skip any further ones."""
        self._answers.extend(answers)

    async def head(self) -> int:
        return (await self._session.summary()).head

    async def branch(self, entry: int) -> None:
        """Go to an earlier `head`."""
        await self._host.request(SessionBranch(self._session.id, entry))

    async def notices(self) -> list[str]:
        """All that the person has been told, on whichever branch."""
        log: list[Event] = []
        while True:
            page = await self._host.request(SessionLog(self._session.id, log[-1].seq if log else 0))
            log += page.events
            if not page.has_more:
                break
        payloads = (event.decode() for event in log)
        return [notice.text for notice in payloads if isinstance(notice, ExtensionNotice)]

    async def diagnostics(self) -> list[str]:
        """What has gone wrong in the extension, each with its file and line."""
        return [str(problem) for problem in (await self._info()).diagnostics]

    async def _info(self) -> ExtensionInfo:
        listed = await self._host.request(ExtensionList(self._session.id))
        return next(each for each in listed.extensions if each.location == self._location)

    async def _answer_questions(self, stream: AsyncIterator[frames.Frame]) -> None:
        async for frame in stream:
            match frame.decode():
                case frames.QuestionRequested(ask=Ask(request=Questions(questions)) as ask):
                    answers = [self._answer_to(question) for question in questions]
                    await self._host.respond(ask.ask_id, msgspec.json.encode(Answers(answers)))

    def _answer_to(self, question: Question) -> Answer:
        self.questions.append(question.text)
        text = self._answers.popleft() if self._answers else None
        if text is not None and text in question.options:
            return Answer(question.id, [text])
        return Answer(question.id, text=text)
