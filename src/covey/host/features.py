"""The features of a host, in the order in which their hooks run."""

from covey.host.acceptance.feature import Acceptance
from covey.host.acp_agents.feature import AcpAgents
from covey.host.branches.feature import Branches
from covey.host.checkpoints.feature import Checkpoints
from covey.host.commands import BasicCommands
from covey.host.deletions import Deletions
from covey.host.demo import DemoProcess
from covey.host.extensions.feature import Extensions
from covey.host.feature import Feature
from covey.host.git_backups import GitBackups
from covey.host.goals.feature import Goals
from covey.host.mounts.feature import Mounts
from covey.host.moved_folders import MovedFolders
from covey.host.notifications.feature import Notifications
from covey.host.outside.feature import OutsideAgents
from covey.host.scripts.feature import Scripts
from covey.host.secrets import WithheldCredentials
from covey.host.spending.feature import Spending
from covey.host.team.feature import Teams
from covey.host.worktrees.feature import Worktrees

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
