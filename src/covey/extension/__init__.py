"""What an extension is written against. Every name here keeps working in later releases."""

from covey.extension import events
from covey.extension.errors import StaleContextError, UnknownOutcomeError
from covey.extension.interface import Context, Extension, State

__all__ = ["Context", "Extension", "StaleContextError", "State", "UnknownOutcomeError", "events"]
