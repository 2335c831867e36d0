"""What each key does. prompt_toolkit's Emacs keys do the rest of the editing."""

from collections.abc import Callable
from dataclasses import dataclass

from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from covey.cli.chat.editor import Editor
from covey.cli.chat.menus import MOST_ROWS, Menu
from covey.cli.chat.screen import Screen
from covey.protocol.base import Delivery

Action = Callable[[], object]


@dataclass(frozen=True)
class Actions:
    submit: Callable[[Delivery], None]
    take_back: Callable[[], bool]
    """Returns whether there was a waiting message to bring back into the editor."""
    escape: Action
    interrupt: Action
    others: dict[str, Action]
    """By the name of their key."""


def bind_keys(screen: Screen, actions: Actions) -> None:
    """In place of any earlier bindings."""
    screen.keys, editor = KeyBindings(), screen.editor
    _bind_editor(screen, editor, actions)
    _bind_menus(screen, editor, actions)
    screen.keys.add("c-l")(lambda _: screen.clear())
    screen.keys.add("c-z")(lambda event: event.app.suspend_to_background())


def _bind_editor(screen: Screen, editor: Editor, actions: Actions) -> None:
    buffer, is_editing = editor.buffer, Condition(lambda: screen.menu is None)

    def bind(*keys: str, to: Action) -> None:
        def handle(_event: KeyPressEvent) -> None:
            to()

        screen.keys.add(*keys, filter=is_editing)(handle)

    bind("enter", to=lambda: _enter(editor, actions))
    bind("tab", to=lambda: _tab(screen, editor, actions))
    bind("up", to=lambda: _up(editor, actions))
    bind(
        "escape",
        to=lambda: buffer.cancel_completion() if buffer.complete_state else actions.escape(),
    )
    bind("c-c", to=actions.interrupt)
    bind("c-d", to=lambda: buffer.delete() if buffer.text else screen.leave())
    bind("c-j", to=lambda: buffer.insert_text("\n"))
    bind("escape", "enter", to=lambda: buffer.insert_text("\n"))
    for key, action in actions.others.items():
        bind(key, to=action)
    screen.keys.add(Keys.BracketedPaste, filter=is_editing)(lambda event: editor.paste(event.data))


def _enter(editor: Editor, actions: Actions) -> None:
    """A command that it completes is run at once. A path is only the part of a message."""
    buffer = editor.buffer
    if buffer.document.text_before_cursor.endswith("\\"):
        buffer.delete_before_cursor()
        buffer.insert_text("\n")
    elif not editor.complete() or (buffer.text.startswith("/") and " " not in buffer.text.strip()):
        actions.submit("steer")


def _tab(screen: Screen, editor: Editor, actions: Actions) -> None:
    if editor.buffer.complete_state:
        editor.complete()
    elif not (screen.turn_to_ask() or editor.is_completing):
        actions.submit("queue")


def _up(editor: Editor, actions: Actions) -> None:
    if editor.buffer.text or not actions.take_back():
        editor.buffer.auto_up()


def _bind_menus(screen: Screen, editor: Editor, actions: Actions) -> None:
    has_menu = Condition(lambda: screen.menu is not None)
    is_numbered = Condition(lambda: screen.menu is not None and not screen.menu.has_field)

    def bind(key: str, to: Callable[[Menu[object]], object]) -> None:
        @screen.keys.add(key, filter=has_menu)
        def handle(_event: KeyPressEvent) -> None:
            if screen.menu:
                to(screen.menu)

    bind("enter", lambda menu: menu.accept())
    bind("escape", lambda menu: menu.close(None))
    # Closing an ask would stop the turn, which somebody who only wants to leave must not do.
    bind("c-c", lambda menu: actions.interrupt() if menu.is_ask else menu.close(None))
    bind("c-d", lambda menu: menu.field.delete() if menu.field.text else screen.leave())
    bind("s-tab", lambda _: actions.others["s-tab"]())
    bind("c-o", lambda _: actions.others["c-o"]())
    bind("c-t", lambda menu: actions.others["c-t"]() if menu.is_ask else menu.close(None))
    bind("up", lambda menu: menu.move(-1))
    bind("down", lambda menu: menu.move(1))
    bind("pageup", lambda menu: menu.move(-MOST_ROWS))
    bind("pagedown", lambda menu: menu.move(MOST_ROWS))

    @screen.keys.add(" ", filter=has_menu & ~is_numbered)
    def space(event: KeyPressEvent) -> None:
        if screen.menu and not screen.menu.toggle():
            event.current_buffer.insert_text(" ")

    @screen.keys.add(Keys.BracketedPaste, filter=is_numbered)
    @screen.keys.add(Keys.Any, filter=is_numbered)
    def type_at_menu(event: KeyPressEvent) -> None:
        menu, is_paste = screen.menu, event.key_sequence[0].key == Keys.BracketedPaste
        if menu and event.data.isdecimal() and not is_paste:
            menu.choose(int(event.data) - 1)
        elif menu and menu.is_ask and (is_paste or event.data.isprintable()):
            screen.turn_to_editor()
            editor.paste(event.data)
