"""The workspace for those that do not go through the machine yet. Use `covey.agents.workspace`."""

from covey.agents import workspace
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.files import Files
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.shell import Shell


class Workspace(workspace.Workspace, frozen=True):
    boundaries: Boundaries
    files: Files
    shell: Shell
    secrets: KnownSecrets
