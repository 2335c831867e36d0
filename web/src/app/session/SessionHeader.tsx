import { Ellipsis } from "lucide-react";
import { Badge } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { Menu, MenuItem } from "../../components/Menu";
import { PageHeader } from "../../components/Page";
import { shortPath } from "../../components/paths";
import { useUntitled } from "../../components/strings";
import { GitChip, useGitStatus } from "../../features/git";
import { McpChip } from "../../features/mcp";
import { ServersChip } from "../../features/network";
import { TasksChip } from "../../features/tasks";
import { TeamChips } from "../../features/team";
import { UsageChip } from "../../features/usage";
import { host, useStore, useUserHome } from "../../state";
import { openPanel, type PanelName, togglePanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { projectOf } from "../../state/summary";
import { PANELS } from "./panels";
import { useStrings } from "./strings";

export function SessionHeader({ session }: { session: Session }) {
  const untitled = useUntitled();
  const listed = useStore(host.list, ({ byId }) => byId.get(session.id));
  const summary = useStore(session, (snapshot) => snapshot.summary) ?? listed;
  const home = useUserHome();
  const git = useGitStatus(session).value;
  if (!summary) return <PageHeader title={untitled} />;
  const { title, worktree, addDirs } = summary;
  const project = shortPath(projectOf(summary), home);
  const branch = git?.branch || worktree?.branch;
  const folder = branch ? `${branch} · ${project}` : project;
  return (
    <PageHeader
      title={title || untitled}
      detail={[folder, ...addDirs.map((added) => shortPath(added, home))].join(" + ")}
      chips={
        <>
          {summary.role && <Badge>{summary.role}</Badge>}
          <TeamChips session={session} />
          <McpChip session={session} />
          <ServersChip session={session} />
          <TasksChip session={session} />
          <GitChip status={git} />
          <UsageChip summary={summary} />
          <PanelButton name="changes" />
        </>
      }
      actions={<PanelMenu />}
    />
  );
}

function PanelButton({ name }: { name: PanelName }) {
  const { Icon, useTitle } = PANELS[name];
  return <IconButton label={useTitle()} icon={<Icon />} onClick={() => togglePanel(name)} />;
}

function PanelMenu() {
  const t = useStrings();
  return (
    <Menu trigger={<IconButton label={t.panels} icon={<Ellipsis />} />}>
      {(Object.keys(PANELS) as PanelName[]).map((name) => (
        <PanelItem key={name} name={name} />
      ))}
    </Menu>
  );
}

function PanelItem({ name }: { name: PanelName }) {
  const { Icon, useTitle } = PANELS[name];
  return (
    <MenuItem icon={<Icon />} onSelect={() => openPanel.set({ name })}>
      {useTitle()}
    </MenuItem>
  );
}
