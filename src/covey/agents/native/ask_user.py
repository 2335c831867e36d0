"""The `ask_user` tool."""

from typing import Annotated

from msgspec import Meta, Struct

from covey.agents.tools import Call, Output, Tool, ToolError
from covey.protocol.asks import Answer, Question, Questions

MAX_QUESTIONS = 4
MAX_OPTIONS = 8
MAX_TEXT = 2_000


class NewQuestion(Struct):
    text: str
    options: list[str] | None = None
    multiple: Annotated[bool, Meta(description="Allow several options")] | None = None


class AskUser(Struct):
    questions: list[NewQuestion]


async def _ask_user(arguments: AskUser, call: Call) -> Output:
    if not 1 <= len(arguments.questions) <= MAX_QUESTIONS:
        raise ToolError(f"Ask from 1 to {MAX_QUESTIONS} questions.")
    questions = [_question(number, new) for number, new in enumerate(arguments.questions, 1)]
    answers = {answer.id: answer for answer in (await call.ask(Questions(questions))).answers}
    pairs = (f"Q: {each.text}\nA: {_show(answers.get(each.id))}" for each in questions)
    return Output("\n\n".join(pairs))


def _question(number: int, new: NewQuestion) -> Question:
    options = list(dict.fromkeys(new.options or []))
    if len(options) > MAX_OPTIONS:
        raise ToolError(f"A question can have up to {MAX_OPTIONS} options.")
    if not all(text.strip() and len(text) <= MAX_TEXT for text in (new.text, *options)):
        raise ToolError(f"Each question and option needs a text of up to {MAX_TEXT} characters.")
    return Question(f"q{number}", new.text, options, bool(new.multiple))


def _show(answer: Answer | None) -> str:
    parts = [*answer.selected, (answer.text or "").strip()] if answer else []
    return "; ".join(filter(None, parts)) or "[Skipped. Use your own judgement.]"


ASK_USER = Tool(
    "ask_user",
    f"Ask the user up to {MAX_QUESTIONS} questions that only they can settle, and wait. "
    "They can pick options, type an answer or skip.",
    AskUser,
    _ask_user,
    read_only=True,
)
