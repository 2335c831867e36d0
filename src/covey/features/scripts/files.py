"""Finding scripts. All of this reads the disk, so call it in a thread."""

import ast
from contextlib import suppress
from pathlib import Path

from covey.machine.local.project.layout import project_folders
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.methods.scripts import Script
from covey.settings.home import Home
from covey.settings.storage import read_text

FOLDER = ".covey/scripts"


def script_folders(home: Home, cwd: Path) -> list[Path]:
    """Innermost first."""
    return [folder / FOLDER for folder in reversed(project_folders(home, cwd))]


def is_among_scripts(path: Path) -> bool:
    return f"/{FOLDER}/" in str(path)


def list_scripts(home: Home, cwd: Path) -> list[Script]:
    """A file whose name starts with an underscore is a module for the others."""
    found: dict[str, Script] = {}
    for folder in script_folders(home, cwd):
        for file in sorted(folder.glob("[!_.]*.py")):
            if file.stem.isprintable():
                found.setdefault(file.stem, Script(file.stem, str(file), _description(file)))
    return list(found.values())


def find_script(home: Home, cwd: Path, given: str) -> Path:
    """The real path of a script, by its path or its name."""
    named = [
        folder / name for folder in script_folders(home, cwd) for name in (given, f"{given}.py")
    ]
    for candidate in (cwd / given, *named):
        with suppress(OSError, ValueError):
            if candidate.is_file():
                return candidate.resolve()
    names = ", ".join(script.name for script in list_scripts(home, cwd)) or "none"
    message = f"There is no script {given!r}. In {FOLDER}/ there are: {names}."
    raise CoveyError("not-found", message, ErrorDetails(kind="script", id=given))


def _description(file: Path) -> str:
    try:
        return (ast.get_docstring(ast.parse(read_text(file))) or "").partition("\n")[0]
    except (CoveyError, SyntaxError, ValueError) as error:
        return f"It cannot be read: {error}"
