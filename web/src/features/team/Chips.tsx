import { CornerLeftUp, FolderGit2, Users } from "lucide-react";
import type { Summary } from "../../api/types";
import { Button, IconButton, LinkButton } from "../../components/Button";
import { classes } from "../../components/classes";
import { useUntitled } from "../../components/strings";
import { defineStrings } from "../../i18n";
import { host, useStore } from "../../state";
import { leavePanelFor, openPanel, togglePanel } from "../../state/panel";
import { hrefOf } from "../../state/router";
import { holdsUpWork } from "../../state/summary";
import styles from "./Chips.module.css";
import { teamOf } from "./tree";

const useStrings = defineStrings(
  {
    worktree: (branch: string) => `Worktree: ${branch}`,
    parent: (title: string) => `Parent: ${title}`,
    team: (size: number, working: number, asking: number) =>
      `Team of ${size}: ${working} working${asking > 0 ? `, ${asking} waiting for you` : ""}`,
  },
  {
    worktree: (branch) => `工作树：${branch}`,
    parent: (title) => `父会话：${title}`,
    team: (size, working, asking) =>
      `团队共 ${size} 个会话：${working} 个工作中${asking > 0 ? `，${asking} 个等你处理` : ""}`,
  },
);

export default function Chips({ sessionId }: { sessionId: string }) {
  const list = useStore(host.list);
  const own = list.byId.get(sessionId);
  const parent = list.byId.get(own?.parentId ?? "");
  const team = teamOf(sessionId, list).map(({ session }) => session);
  return (
    <>
      {parent && <ParentLink parent={parent} />}
      {team.length > 1 && <TeamChip team={team} />}
      {own?.worktree && <WorktreeChip branch={own.worktree.branch} />}
    </>
  );
}

function ParentLink({ parent: { sessionId, title } }: { parent: Summary }) {
  const t = useStrings();
  const untitled = useUntitled();
  const name = title || untitled;
  return (
    <LinkButton
      variant="ghost"
      size="small"
      href={hrefOf({ page: "session", sessionId })}
      aria-label={t.parent(name)}
      title={t.parent(name)}
      onClick={() => openPanel.get()?.name === "team" && leavePanelFor(sessionId)}
    >
      <CornerLeftUp />
      <span className={styles.name}>{name}</span>
    </LinkButton>
  );
}

function TeamChip({ team }: { team: Summary[] }) {
  const t = useStrings();
  const open = useStore(openPanel, (panel) => panel?.name === "team");
  const asking = team.filter(({ asks }) => asks.length > 0).length;
  const working = team.filter(
    ({ status, asks, wait }) => status === "running" && !wait && !asks.some(holdsUpWork),
  ).length;
  const label = t.team(team.length, working, asking);
  return (
    <Button
      className={classes(asking > 0 ? styles.asking : working > 0 && styles.working)}
      variant="ghost"
      size="small"
      icon={<Users />}
      aria-label={label}
      aria-expanded={open}
      title={label}
      onClick={() => togglePanel("team")}
    >
      {team.length}
    </Button>
  );
}

function WorktreeChip({ branch }: { branch: string }) {
  const t = useStrings();
  const open = useStore(openPanel, (panel) => panel?.name === "worktree");
  return (
    <IconButton
      className={styles.deskOnly}
      size="small"
      label={t.worktree(branch)}
      icon={<FolderGit2 />}
      aria-expanded={open}
      onClick={() => togglePanel("worktree")}
    />
  );
}
