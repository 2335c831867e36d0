"""One approval or one set of questions, as a person sees and answers it."""

import asyncio
import re

from rich.console import Console
from rich.text import Text

from covey.cli.keyboard import Keyboard
from covey.cli.output import printable, visible
from covey.cli.progress import drawing
from covey.cli.text_editor import EditorError, edit_text
from covey.client.client import Client
from covey.protocol.asks import Answer, Answers, Approval, Ask, Decision, Question
from covey.protocol.errors import CoveyError

ERASE_LINE = "\r\x1b[K"

_QUESTIONS = {
    "read": "Read this?",
    "edit": "Change this file?",
    "command": "Run this command?",
    "fetch": "Fetch this address?",
    "accept": "Accept these changed settings?",
    "connect": "Let a command connect to this host?",
}


def question_for(approval: Approval) -> str:
    return _QUESTIONS.get(approval.action, f"Call {visible(approval.tool)} with this?")


async def put_to_person(ask: Ask, child: str | None, client: Client, keyboard: Keyboard) -> None:
    """Ask until the host takes the answer. Cancelling takes the prompt away."""
    with open(keyboard.descriptor, "w", encoding="utf-8", closefd=False) as screen:  # noqa: ASYNC230
        dialogue = _Dialogue(drawing.console_on(screen), keyboard, child)
        keyboard.forget_typing()
        while True:
            try:
                await client.respond(ask.ask_id, await dialogue.answer(ask))
                return
            except CoveyError as error:
                if error.code == "storage":
                    raise
                dialogue.show_error(error.message)


class _Dialogue:
    def __init__(self, console: Console, keyboard: Keyboard, child: str | None) -> None:
        self._console = console
        self._keyboard = keyboard
        self._who = f"{child} asks: " if child else ""

    async def answer(self, ask: Ask) -> Decision | Answers:
        if isinstance(ask.request, Approval):
            try:
                if ask.request.action == "plan":
                    return await self._decide_on_plan(ask.request)
                self._show_approval(ask.request)
                return await self._decide(ask.request)
            except EOFError:
                return Decision("deny")
        return Answers([await self._answer(question) for question in ask.request.questions])

    def show_error(self, message: str) -> None:
        self._console.print(drawing.indented(Text(printable(message), "red")))

    def _show_approval(self, approval: Approval) -> None:
        self._heading(question_for(approval))
        self._console.print(drawing.indented(drawing.approval(approval)))

    async def _decide(self, approval: Approval) -> Decision:
        choices = "[y]es, [a]lways or [n]o?" if approval.rules else "[y]es or [n]o?"
        while True:
            word, _, reason = (await self._read(choices)).partition(" ")
            match word.lower().rstrip(",:"):
                case "y" | "yes" if not reason:
                    return Decision("allow")
                case "a" | "always" if approval.rules and not reason:
                    return Decision("always", rules=await self._edit_rules(approval.rules))
                case "n" | "no":
                    reason = reason or await self._read("Why, or what instead? (Enter skips)")
                    return Decision("deny", reason.strip() or None)

    async def _decide_on_plan(self, approval: Approval) -> Decision:
        plan, modes = approval.target, {str(mode): mode for mode in approval.modes}
        usual = modes.get("auto", approval.modes[0])
        others = "".join(f"[{mode}], " for mode in modes if mode != usual)
        self._show_plan(plan)
        while True:
            typed = await self._read(f"[y]es in {usual}, {others}[e]dit or [n]o?")
            word, _, comment = typed.partition(" ")
            edited = None if plan == approval.target else plan
            match word.lower().rstrip(",:"):
                case "y" | "yes" if not comment:
                    return Decision("allow", mode=usual, plan=edited)
                case name if name in modes and not comment:
                    return Decision("allow", mode=modes[name], plan=edited)
                case "e" | "edit" if not comment:
                    plan = await self._edit_plan(plan)
                case "n" | "no":
                    comment = comment or await self._read("What should change? (Enter skips)")
                    return Decision("deny", comment.strip() or None, plan=edited)

    def _show_plan(self, plan: str) -> None:
        self._heading("Carry out this plan?")
        self._console.print(drawing.indented(Text(visible(plan.strip()))))

    async def _edit_plan(self, plan: str) -> str:
        try:
            plan = await edit_text(plan, "plan.md", self._keyboard.descriptor)
        except EditorError as error:
            self.show_error(str(error))
        else:
            self._show_plan(plan)
        return plan

    async def _edit_rules(self, suggested: list[str]) -> list[str]:
        rules = []
        for rule in suggested:
            self._console.print(Text.assemble("  Always allow ", (visible(rule), "cyan")))
            rules.append(await self._read("Enter saves it, or type another rule:") or rule)
        return rules

    async def _answer(self, question: Question) -> Answer:
        self._heading(printable(question.text))
        for number, option in enumerate(question.options, 1):
            self._console.print(Text.assemble((f"  {number}. ", "cyan"), printable(option)))
        numbers = "Numbers" if question.multiple else "A number"
        wanted = f"{numbers}, or your own answer" if question.options else "Your answer"
        while True:
            try:
                typed = await self._read(f"{wanted} (Enter skips):")
            except EOFError:
                typed = ""
            options = {str(number): text for number, text in enumerate(question.options, 1)}
            words = list(dict.fromkeys(re.findall(r"[^\s,]+", typed)))
            if not all(word in options for word in words):
                return Answer(question.id, text=typed)
            if question.multiple or len(words) <= 1:
                return Answer(question.id, [options[word] for word in words])
            self.show_error("Choose only one.")

    def _heading(self, text: str) -> None:
        self._console.print(Text.assemble(("\n? ", "bold yellow"), self._who, (text, "bold")))

    async def _read(self, prompt: str) -> str:
        self._console.print(Text(f"  {prompt} ", "bold"), end="")
        try:
            return await self._keyboard.read_line()
        except EOFError:
            self._console.print()
            raise
        except asyncio.CancelledError:
            self._keyboard.forget_typing()
            self._console.file.write(ERASE_LINE)
            self._console.print(Text("  This no longer needs an answer here.", "dim"))
            raise
