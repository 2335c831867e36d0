"""Prompt templates: Markdown files that are slash commands."""

import re
from pathlib import Path
from typing import NamedTuple

from covey.features.extensions.sources import files_in
from covey.machine.local.instructions import FRONT_MATTER, MAX_BYTES, read_guidance
from covey.machine.local.paths import spell
from covey.machine.local.project.layout import project_folders
from covey.protocol.base import well_formed
from covey.protocol.errors import invalid
from covey.protocol.methods.extensions import ExtensionProblem, TemplateInfo
from covey.protocol.methods.sessions import Command
from covey.settings.home import Home

DESCRIPTION_LENGTH = 100

_FIELD = re.compile(r"^([\w-]+):(.*)$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$(\$|ARGUMENTS\b|[1-9](?!\d))")
_WORD = re.compile(r'"([^"]*)"|(\S+)')


class Template(NamedTuple):
    about: TemplateInfo
    body: str

    def expand(self, args: str) -> str:
        """Arguments for which the text has no place are added at its end."""
        command = self.about.command
        if self.about.error:
            raise invalid(str(self.about.error), file=self.about.file)
        words = [quoted or bare for quoted, bare in _WORD.findall(args)]
        values = {"$": "$", "ARGUMENTS": args} | {str(n): word for n, word in enumerate(words, 1)}
        wanted = set(_PLACEHOLDER.findall(self.body))
        if missing := sorted(wanted - values.keys()):
            message = f"Argument {missing[0]} is missing. Use /{command.name} {command.usage}"
            raise invalid(message.strip(), field="$.args")
        text = _PLACEHOLDER.sub(lambda found: values[found[1]], self.body)
        return f"{text}\n\n{args}" if args and wanted <= {"$"} else text


def find_templates(home: Home, cwd: Path) -> dict[str, Template]:
    """By name. Of two with one name, the nearer to `cwd` wins. Blocks."""
    found = [_read(file, Path("/")) for file in files_in(home.path / "prompts", ".md")]
    for folder in project_folders(home, cwd):
        found += [_read(file, folder) for file in files_in(folder / ".covey" / "prompts", ".md")]
    return {template.about.command.name: template for template in found}


def _read(file: Path, bounds: Path) -> Template:
    """A project's templates need no trust, so a link must not bring in a file from outside it."""
    name = "-".join(well_formed(file.stem).split())

    def broken(cause: str) -> Template:
        problem = ExtensionProblem(cause, spell(file))
        return Template(TemplateInfo(Command(name, cause), spell(file), problem), "")

    try:
        text, is_cut = read_guidance(file, lambda real: real.is_relative_to(bounds))
    except OSError as error:
        return broken(error.strerror or str(error))
    if is_cut:
        return broken(f"The template is over the limit of {MAX_BYTES:,} bytes.")
    fields, body = _split(text)
    if not body:
        return broken("The template is empty.")
    description = fields.get("description") or body.partition("\n")[0].lstrip("# ")
    command = Command(name, description[:DESCRIPTION_LENGTH], fields.get("argument-hint", ""))
    return Template(TemplateInfo(command, spell(file), None), body)


def _split(text: str) -> tuple[dict[str, str], str]:
    """Fields are read as lines, since the usual `argument-hint: [file] [focus]` is no YAML."""
    front_matter = FRONT_MATTER.match(text)
    if front_matter is None:
        return {}, text
    fields = {key: value.strip().strip("\"'") for key, value in _FIELD.findall(front_matter[1])}
    return fields, text[front_matter.end() :].strip()
