"""Finding the command, and turning however it ends into an exit code."""

import io
import logging
import os
import sys
from importlib import import_module

import click

from covey.cli.output import abandon, complain
from covey.protocol.errors import CoveyError
from covey.version import VERSION

COMMANDS = (
    "web",
    "chat",
    "attach",
    "run",
    "host",
    "demo",
    "acp",
    "sessions",
    "git",
    "pr",
    "forge",
    "mcp",
    "script",
    "schedule",
    "servers",
    "machine",
    "usage",
    "prices",
    "trust",
    "accept",
    "token",
    "backup",
    "recover",
    "doctor",
    "worker",
)
"""Each is a click command of that name, in the module of that name."""

FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130


class LazyGroup(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"covey.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="covey %(version)s")
def covey() -> None:
    """A self-hosted home for coding agents.

    Plain `covey` is `covey web`, and `covey -p` is `covey run`.
    """


def execute(args: list[str]) -> int:
    _prepare_streams()
    try:
        code = covey.main(_with_command(args), prog_name="covey", standalone_mode=False)
        sys.stdout.flush()
    except click.Abort:
        return INTERRUPTED
    except click.ClickException as error:
        error.show()
        if isinstance(error, click.NoSuchOption) and error.ctx and error.ctx.info_name == "run":
            complain("If it is part of the prompt, put the whole prompt in quotes.")
        return error.exit_code
    except CoveyError as error:
        complain(error.message)
        return WRONG_USAGE if error.code in ("invalid", "not-found", "limit") else FAILED
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            complain(str(error))
        abandon(sys.stdout)
        return FAILED
    except Exception:
        logging.getLogger("covey").exception("A bug in Covey ended the command")
        return FAILED
    return code if isinstance(code, int) else 0


def _with_command(args: list[str]) -> list[str]:
    if args and (not args[0].startswith("-") or args[0] in ("-h", "--help", "--version")):
        return args
    if "-p" in args:
        position = args.index("-p")
        return ["run", *args[:position], *args[position + 1 :]]
    return ["web", *args]


class _PlainHandler(logging.Handler):
    """A line for each record. `COVEY_DEBUG` adds the traceback."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and not os.environ.get("COVEY_DEBUG"):
            cause = f"{record.exc_info[1]!r} (COVEY_DEBUG=1 shows where)"
            complain(f"{record.getMessage().strip()}: {cause}")
        else:
            complain(self.format(record))


def _prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.basicConfig(format="%(message)s", handlers=[_PlainHandler()])
