"""How work on files is refused."""


class FileError(OSError):
    """A refusal whose message names the cause and, where there is one, the way on."""
