"""The features of a host, in the order in which their hooks run."""

from covey.features.acceptance.feature import Acceptance
from covey.features.branches.feature import Branches
from covey.features.checkpoints.feature import Checkpoints
from covey.features.demo import DemoProcess
from covey.features.extensions.feature import Extensions
from covey.features.external_agents.feature import AcpAgents
from covey.features.git_backups import GitBackups
from covey.features.goals.feature import Goals
from covey.features.mcp.feature import Mounts
from covey.features.moved_folders import MovedFolders
from covey.features.notifications.feature import Notifications
from covey.features.outside_agents import OutsideAgents
from covey.features.scripts.feature import Scripts
from covey.features.spending.feature import Spending
from covey.features.withheld_credentials import WithheldCredentials
from covey.features.worktrees.feature import Worktrees
from covey.host.commands import BasicCommands
from covey.host.deletions import Deletions
from covey.host.feature import Feature
from covey.host.team.feature import Teams

FEATURES: tuple[type[Feature], ...] = (
    BasicCommands,
    DemoProcess,
    Branches,
    MovedFolders,
    Worktrees,
    GitBackups,
    Checkpoints,
    Acceptance,
    WithheldCredentials,
    Teams,
    Spending,
    Goals,
    Scripts,
    Extensions,
    Mounts,
    AcpAgents,
    OutsideAgents,
    Notifications,
    Deletions,
)
