"""Events, methods, errors, and pure functions on them. Imports only msgspec."""
