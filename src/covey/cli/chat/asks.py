"""Approvals, plans and questions, as menus."""

import re
from collections.abc import Sequence
from typing import TypeVar

from rich.console import RenderableType
from rich.text import Text

from covey.cli.chat.menus import Choice, Entry, Menu
from covey.cli.chat.screen import Screen
from covey.cli.chat.streaming import Prose
from covey.cli.dialogue import question_for
from covey.cli.output import printable, visible
from covey.cli.progress import drawing
from covey.cli.text_editor import EditorError
from covey.protocol.asks import Answer, Answers, Approval, Ask, Decision, Question

T = TypeVar("T")


class AskDialogue:
    """One ask. Its first menu opens by itself, and the later ones follow from the person's keys."""

    def __init__(self, screen: Screen, ask: Ask, child: str | None) -> None:
        self._ask = ask
        self._screen = screen
        self._who = f"{child} asks: " if child else ""
        self._is_first = True

    async def answer(self) -> Decision | Answers | None:
        """None if the person pressed Esc instead."""
        request = self._ask.request
        if not isinstance(request, Approval):
            return await self._answer_all(request.questions)
        if request.action == "plan":
            return await self._decide_on_plan(request)
        return await self._decide(request)

    async def _decide(self, approval: Approval) -> Decision | None:
        choices = [Choice("Yes", "allow"), Choice("No, and say why", "deny")]
        if approval.rules:
            rules = visible(", ".join(approval.rules))
            choices.insert(1, Choice(f"Yes, and always allow {rules}", "always"))
            choices.append(Choice("Yes, and always allow a rule of mine", "edit"))
        while True:
            match await self._choose(question_for(approval), choices, drawing.approval(approval)):
                case None:
                    return None
                case "allow":
                    return Decision("allow")
                case "always":
                    return Decision("always")
                case "edit" if edited := await self._edit_rules(approval.rules):
                    return Decision("always", rules=edited)
                case "deny":
                    reason = await self._screen.show(Entry("Why, or what instead? Enter skips."))
                    if reason is not None:
                        return Decision("deny", reason or None)

    async def _edit_rules(self, suggested: list[str]) -> list[str] | None:
        rules = []
        for rule in suggested:
            edited = await self._screen.show(Entry("Edit the rule to save.", rule))
            if not edited:
                return None
            rules.append(edited)
        return rules

    async def _decide_on_plan(self, approval: Approval) -> Decision | None:
        plan = approval.target
        modes = {str(mode): mode for mode in sorted(approval.modes, key=lambda it: it != "auto")}
        choices = [Choice(f"Yes, in {name} mode", name) for name in modes]
        choices += [Choice("Edit it first", "edit"), Choice("No, keep planning", "deny")]
        while True:
            edited = None if plan == approval.target else plan
            # The session's own plan is in its history, just above.
            body = Prose(visible(plan)) if self._who or edited else None
            if not (chosen := await self._choose("Carry out this plan?", choices, body)):
                return None
            if chosen in modes:
                return Decision("allow", mode=modes[chosen], plan=edited)
            if chosen == "edit":
                try:
                    plan = await self._screen.edit_outside(plan, "plan.md")
                except EditorError as error:
                    self._screen.print(Text(str(error), "red"))
                self._is_first = True  # A key that was meant for that editor must not approve.
                continue
            comment = await self._screen.show(Entry("What should change? Enter skips."))
            if comment is not None:
                return Decision("deny", comment or None, plan=edited)

    async def _answer_all(self, questions: list[Question]) -> Answers | None:
        answers = []
        for number, question in enumerate(questions, 1):
            count = f" ({number} of {len(questions)})" if len(questions) > 1 else ""
            menu = _QuestionMenu(self._title(printable(question.text) + count), question)
            if (answer := await self._show(menu)) is None:
                return None
            answers.append(answer)
        return Answers(answers)

    async def _choose(
        self, title: str, choices: Sequence[Choice[str]], body: RenderableType | None
    ) -> str | None:
        menu = Menu(self._title(title), choices, body)
        escape = "stops the turn" if self._ask.holds_up_work else "declines"
        menu.hint = f"↑↓ and Enter, or a number · Esc {escape}"
        return await self._show(menu)

    async def _show(self, menu: Menu[T]) -> T | None:
        menu.is_ask = True
        menu.is_unprompted, self._is_first = self._is_first, False
        return await self._screen.show(menu)

    def _title(self, text: str) -> Text:
        return Text.assemble(("? ", "yellow"), self._who, text)


class _QuestionMenu(Menu[Answer]):
    """What is typed is the person's own answer, unless it is the number of an option."""

    has_field = True

    def __init__(self, title: Text, question: Question) -> None:
        options = [Choice(printable(it), Answer(question.id, [it])) for it in question.options]
        super().__init__(title, [*options, Choice("Skip", Answer(question.id))])
        self._question = question
        self._marked: set[int] = set()
        self.hint = "Type your answer, or choose with ↑↓ · Enter confirms"
        if question.multiple:
            self.hint = "Space marks · type for your own · Enter confirms"

    def toggle(self) -> bool:
        if self.field.text or not self._question.multiple:
            return False
        if self.position < len(self._question.options):
            self._marked ^= {self.position}
        return True

    def accept(self) -> None:
        typed, options = self.field.text.strip(), self._question.options
        numbers = {str(place + 1): place for place in range(len(options))}
        words = re.findall(r"[^\s,]+", typed)
        marked = set(self._marked)
        if all(word in numbers for word in words) and (self._question.multiple or len(words) == 1):
            marked.update(numbers[word] for word in words)
            typed = ""
        if marked or typed:
            selected = [options[place] for place in sorted(marked)]
            self.close(Answer(self._question.id, selected, typed or None))
        else:
            super().accept()

    def _row(self, position: int, choice: Choice[Answer]) -> Text:
        if position == len(self._question.options):
            return Text.assemble(choice.label)
        box = ("[x] " if position in self._marked else "[ ] ") if self._question.multiple else ""
        return Text.assemble(f"{position + 1}. {box}", choice.label)
