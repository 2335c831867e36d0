"""The commands that plainly only read, and so need no approval where there is no sandbox.

A program is listed only if each option that writes, runs something, follows links while it
descends, or takes file names from a file is known. When in doubt, it is not read-only.
"""

import re
from itertools import takewhile
from typing import Literal

from msgspec import Struct


class Reach(Struct, frozen=True):
    """What a read-only command looks at."""

    opens_arguments: bool = True
    below: tuple[str, ...] = ()
    """The names under which it descends."""
    repository: Literal["none", "names", "contents"] = "none"
    files_only: bool = False
    """Given a folder, it would open what is in it through links."""


class _Unsafe(Struct, frozen=True):
    letters: str = ""
    words: tuple[str, ...] = ()

    def found_in(self, arguments: list[str]) -> bool:
        """Letters may be clustered, and long options cut short."""
        for argument in arguments:
            if argument.startswith("--"):
                name = argument[2:].partition("=")[0]
                if name and any(word.startswith(name) for word in self.words):
                    return True
            elif argument.startswith("-") and set(argument) & set(self.letters):
                return True
        return False


_TOUCH_NO_FILE = {
    *("basename", "dirname", "echo", "false", "id", "nproc", "pwd", "seq", "sleep", "tr", "true"),
    *("uname", "which", "whoami", ":"),
}
_OPEN_THEIR_ARGUMENTS = {
    **dict.fromkeys(("cat", "cd", "cmp", "comm", "cut", "df", "head", "nl", "od"), _Unsafe()),
    **dict.fromkeys(("paste", "readlink", "realpath", "stat", "tail"), _Unsafe()),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "shasum"), _Unsafe("c", ("check",))),
    "file": _Unsafe("CfmMzZ", ("compile", "files-from", "magic-file", "uncompress-noreport")),
    "sort": _Unsafe("oT", ("compress-program", "files0-from", "output", "temporary-directory")),
    "wc": _Unsafe("", ("files0-from",)),
}
_GREP = _Unsafe("RSd", ("dereference-recursive", "directories"))
_RIPGREP = _Unsafe("Lz", ("follow", "hostname-bin", "pre", "search-zip"))
_FIND = re.compile(r"-(exec.*|ok.*|delete|fls|fprint.*|files0-from|follow|[EHXdsx]*[Lf][EHXdsx]*)")
_GIT = _Unsafe("O", ("ext-diff", "help", "no-index", "open-files-in-pager", "output"))
_GIT_CONTENTS = {"blame", "cat-file", "diff", "grep", "log", "show", "status"}
_GIT_NAMES = {"describe", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "shortlog"}
_GIT_SUMMARY_OPTION = re.compile(
    r"-[sbn]*\d*|--(|all|author|branch|decorate|format|graph|max-count|name-only|name-status"
    r"|no-merges|oneline|porcelain|pretty|reverse|short|since|stat|untracked-files)(=.*)?"
)
_GIT_LISTINGS = {
    "branch": re.compile(r"-[arv]+|--(all|list|remotes|show-current|verbose)"),
    "remote": re.compile(r"-v|--verbose"),
    "tag": re.compile(r"-l|--list"),
}


def reach(name: str, arguments: list[str]) -> Reach | None:
    """None unless the command plainly only reads."""
    if name in _OPEN_THEIR_ARGUMENTS:
        return None if _OPEN_THEIR_ARGUMENTS[name].found_in(arguments) else Reach()
    if name in _TOUCH_NO_FILE:
        return Reach(opens_arguments=False)
    if _is_harmless_form(name, arguments):
        return Reach()
    if name == "git":
        return _git(arguments)
    if name == "diff":
        pages = _Unsafe("l", ("paginate", "from-file", "to-file")).found_in(arguments)
        return None if pages else Reach(files_only=True)
    return _descent(name, arguments)


def _is_harmless_form(name: str, arguments: list[str]) -> bool:
    match [name, *arguments]:
        case ["printf", template, *_]:
            return not template.startswith("-") and not re.search(
                r"%[^a-zA-Z]*[hjlLtz]*n", template
            )
        case ["date", *options]:
            return all(option == "-u" or option.startswith("+") for option in options)
        case ["uniq", *options]:
            return all(re.fullmatch(r"-[cdiu]+", option) for option in options)
        case ["sed", "-n", script, *files]:
            prints_lines = re.fullmatch(r"\d+(,(\d+|\$))?p", script)
            return bool(prints_lines) and not any(file.startswith("-") for file in files)
        case ["command", "-v", _] | ["test", "-d" | "-e" | "-f" | "-s", _]:
            return True
    return False


def _descent(name: str, arguments: list[str]) -> Reach | None:
    match name:
        case "ls" if not _Unsafe("R", ("recursive",)).found_in(arguments):
            return Reach()
        case "ls" | "du" if not _Unsafe("L", ("dereference", "files0-from")).found_in(arguments):
            return Reach(below=_roots(arguments, "RAaclhs1", skip=0))
        case "grep" | "egrep" | "fgrep" if not _GREP.found_in(arguments):
            descends = _Unsafe("r", ("recursive",)).found_in(arguments)
            return Reach(below=_roots(arguments, "EFHIchilnorsvw", skip=1) if descends else ())
        case "rg" if not _RIPGREP.found_in(arguments):
            return Reach(below=_roots(arguments, "FHNSchilnosuvw", skip=1))
        case "find" if not any(map(_FIND.fullmatch, arguments)):
            roots = tuple(takewhile(lambda word: not re.match(r"-.", word), arguments))
            return Reach(below=roots or (".", *arguments))
    return None


def _roots(arguments: list[str], flags: str, *, skip: int) -> tuple[str, ...]:
    """Where it descends. With an option that may take a value, any argument may be a root."""
    operands = [argument for argument in arguments if not argument.startswith("-")]
    options = [argument for argument in arguments if argument.startswith("-")]
    if all(re.fullmatch(f"-[{flags}]+", option) for option in options):
        return tuple(operands[skip:]) or (".",)
    return (".", *arguments)


def _git(arguments: list[str]) -> Reach | None:
    subcommand, *rest = (arguments[1:] if arguments[:1] == ["--no-pager"] else arguments) or [""]
    if _GIT.found_in(rest):
        return None
    if listing := _GIT_LISTINGS.get(subcommand):
        return Reach(repository="names") if all(map(listing.fullmatch, rest)) else None
    if subcommand in _GIT_NAMES or [subcommand, *rest] == ["stash", "list"]:
        return Reach(repository="names")
    options = [word for word in rest if word.startswith("-")]
    if subcommand in ("log", "status") and all(map(_GIT_SUMMARY_OPTION.fullmatch, options)):
        return Reach(repository="names")
    if subcommand in _GIT_CONTENTS:
        # Given a path outside the repository, `git diff` compares folders as `diff -r` does.
        return Reach(below=tuple(rest), repository="contents")
    return None
