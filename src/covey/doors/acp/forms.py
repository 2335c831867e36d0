"""Questions as an elicitation form. No field is required: an empty one is a skipped question."""

from collections.abc import Mapping

from acp.schema import ElicitationSchema

from covey.protocol.asks import Answer, Answers, Question
from covey.protocol.base import JsonObject, well_formed


def form_for(questions: list[Question]) -> ElicitationSchema:
    fields: JsonObject = {}
    for question in questions:
        choice = {"type": "string", "enum": question.options}
        if question.options:
            field = {"type": "array", "items": choice} if question.multiple else choice
            fields[question.id] = {**field, "title": question.text}
        title = "Or in your own words" if question.options else question.text
        fields[_text_field(question)] = {"type": "string", "title": title}
    return ElicitationSchema.model_validate({"type": "object", "properties": fields})


def answers_in(content: Mapping[str, object], questions: list[Question]) -> Answers:
    answers = []
    for question in questions:
        chosen = content.get(question.id)
        choices = chosen if isinstance(chosen, list) else [chosen]
        selected = [option for option in question.options if option in choices]
        text = well_formed(str(content.get(_text_field(question), "")))
        answers.append(Answer(question.id, selected, text or None))
    return Answers(answers)


def _text_field(question: Question) -> str:
    return f"{question.id}-text"
