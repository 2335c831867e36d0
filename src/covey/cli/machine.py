"""`covey machine`."""

import re
import shlex
import sys

import click

from covey.cli.embedded import with_client
from covey.cli.output import note, one_line, say, say_json
from covey.machine import installer
from covey.protocol.base import MACHINE_NAME
from covey.protocol.errors import invalid
from covey.protocol.methods import machines as api
from covey.protocol.methods.machines import GIB


@click.group(short_help="Add, list, test and remove the machines that sessions can work on.")
def machine() -> None:
    """Let sessions work on other machines. The conversation and the keys stay on this one."""


@machine.command()
@click.argument("name")
@click.option("--ssh", "host", metavar="HOST", help="Reach it with `ssh HOST`.")
@click.option("--via", metavar="COMMAND", help="Reach it with, say, 'docker exec -i app'.")
@click.option("--command", metavar="COMMAND", help="The whole command that runs `covey worker`.")
@click.option("--python", default="python3", show_default=True, help="To install it with, there.")
@click.option("--yes", is_flag=True, help="Install the worker without asking.")
def add(
    name: str, host: str | None, via: str | None, command: str | None, python: str, yes: bool
) -> None:
    """Add a machine, after installing the worker there if that is needed, and test it.

    Run it again after you upgrade Covey.
    """
    if [host, via, command].count(None) != 2:
        raise click.UsageError("Give one of --ssh, --via and --command.")
    _check_name(name)
    if command is not None:
        _show(_add(name, _split(command)))
        return
    there = installer.Installer(host, [] if via is None else _split(via), python)
    found = there.find()
    if found is None:
        _confirm(f"Install Covey's worker in {installer.FOLDER} on {host or name}?", yes=yes)
        note("Installing. This takes about a minute.")
        found = there.install()
    _show(_add(name, found))


@machine.command("add-pool")
@click.argument("name")
@click.option("--ray", "address", default="auto", show_default=True, help="Or its HOST:PORT.")
@click.option("--cpus", type=float, default=1, show_default=True, help="For each session.")
@click.option("--memory", type=float, default=0, metavar="GIB", help="For each session.")
@click.option("--gpus", type=float, default=0, help="For each session.")
@click.option("--label", "labels", metavar="KEY=VALUE", multiple=True, help="A node must have it.")
@click.option("--command", metavar="COMMAND", help="Runs the driver, if this is no node itself.")
def add_pool(
    name: str,
    address: str,
    cpus: float,
    memory: float,
    gpus: float,
    labels: tuple[str, ...],
    command: str | None,
) -> None:
    """Add a Ray cluster as a pool, after testing that a node can meet each session's needs."""
    _check_name(name)
    if not all("=" in label for label in labels):
        raise click.UsageError("A label is written KEY=VALUE.")
    needs = api.Needs(cpus, memory, gpus, dict(label.split("=", 1) for label in labels))
    request = api.MachineAddPool(name, address, needs, [] if command is None else _split(command))
    _show(with_client(lambda client: client.call(request)))


@machine.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def list_machines(as_json: bool) -> None:
    """Show each machine's state, its load and its sessions that are at work."""
    machines = with_client(lambda client: client.call(api.MachineList(connect=True))).machines
    if as_json:
        say_json(machines)
    elif not machines:
        note("No machines yet. Add one with `covey machine add NAME --ssh HOST`.")
    else:
        say("\n".join(map(_row, machines)))


@machine.command()
@click.argument("name")
def test(name: str) -> None:
    """Connect to a machine, and say what works there."""
    _show(with_client(lambda client: client.call(api.MachineTest(name))))


@machine.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a machine. Its sessions can still be read, and nothing is deleted there."""
    with_client(lambda client: client.call(api.MachineRemove(name)))
    say(f"Removed {name}.")


def _check_name(name: str) -> None:
    if not re.fullmatch(MACHINE_NAME, name):
        raise invalid("A machine's name has only letters, digits, dots, dashes and underscores.")


def _add(name: str, command: list[str]) -> api.MachineReport:
    return with_client(lambda client: client.call(api.MachineAdd(name, command)))


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        raise invalid("A quote in the command is not closed.") from None
    if not words:
        raise invalid("The command is empty.")
    return words


def _confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise invalid(f"{question} There is no terminal to ask at. `--yes` allows it.")
    click.confirm(question, default=True, abort=True, err=True)


def _show(report: api.MachineReport) -> None:
    info = report.machine
    say(f"{info.name} works. Start a session there with `covey run --machine {info.name} -C DIR`.")
    if facts := info.facts:
        say(
            f"{one_line(facts.system)}, {facts.cpus} CPUs, {facts.memory_bytes / GIB:.1f} GiB of "
            f"memory, {facts.free_disk_bytes / GIB:.1f} GiB of free disk, "
            f"{info.round_trip_ms:.0f} ms away."
        )
    for node in info.pool.nodes if info.pool else ():
        say(_node_row(node))
    for warning in report.warnings:
        note(warning)


def _row(info: api.MachineInfo) -> str:
    parts = [info.name, info.state]
    if facts := info.facts:
        parts.append(f"load {facts.load:.1f} of {facts.cpus}")
        parts.append(f"{facts.free_memory_bytes / GIB:.1f} GiB free")
    count = len(info.sessions)
    parts.append(f"{count} {'session' if count == 1 else 'sessions'} at work")
    below = [one_line(info.problem, 500)] if info.problem else []
    if pool := info.pool:
        parts += [f"{len(pool.in_line)} in line"] if pool.in_line else []
        below += map(_node_row, pool.nodes)
    return "\n  ".join(["  ".join(parts), *below])


def _node_row(node: api.PoolNode) -> str:
    parts = [one_line(node.name), f"{node.free.cpus:g} of {node.total.cpus:g} CPUs free"]
    if node.total.gpus:
        parts.append(f"{node.free.gpus:g} of {node.total.gpus:g} GPUs free")
    return "  ".join([*parts, f"{node.free.memory:.1f} GiB free"])
