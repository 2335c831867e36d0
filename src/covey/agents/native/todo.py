"""The `todo` tool."""

from msgspec import Struct

from covey.agents.tools import Call, Output, Tool, ToolError
from covey.protocol.content import Todo
from covey.protocol.events import TodoList

MAX_TODOS = 100
MAX_TEXT = 1_000


class SetTodos(Struct):
    todos: list[Todo]


async def _todo(arguments: SetTodos, call: Call) -> Output:
    todos = arguments.todos
    if len(todos) > MAX_TODOS:
        raise ToolError(f"The list can hold up to {MAX_TODOS} items.")
    if not all(todo.text.strip() and len(todo.text) <= MAX_TEXT for todo in todos):
        raise ToolError(f"Each item needs a text of up to {MAX_TEXT} characters.")
    done = sum(todo.state == "done" for todo in todos)
    return Output(f"Saved: {done} of {len(todos)} done.", entries=[TodoList(todos)])


TODO = Tool(
    "todo",
    "Set your task list, which the user sees. For work of several steps; send the whole list "
    "each time.",
    SetTodos,
    _todo,
    read_only=True,
)
