import {
  Check,
  CircleDashed,
  Clock,
  FolderGit2,
  Hand,
  Hourglass,
  Pause,
  Play,
  Server,
  Square,
  TriangleAlert,
} from "lucide-react";
import { memo } from "react";
import type { Summary } from "../../api/types";
import { ActionIconButton } from "../../components/ActionButton";
import { classes } from "../../components/classes";
import { formatCost, formatTokens } from "../../components/format";
import { Spinner } from "../../components/Spinner";
import { useUntitled } from "../../components/strings";
import { call } from "../../state";
import { leavePanelFor } from "../../state/panel";
import { hrefOf } from "../../state/router";
import { titleOf } from "../agents";
import { Activity } from "./Activity";
import { useStrings } from "./strings";
import styles from "./Team.module.css";
import { stateOf } from "./tree";

const MARKS = {
  asking: <Hand />,
  running: <Spinner decorative />,
  delayed: <Clock />,
  waiting: <Hourglass />,
  failed: <TriangleAlert />,
  stopped: <Pause />,
  done: <Check />,
  idle: <CircleDashed />,
};

interface MemberRowProps {
  session: Summary;
  /** A character for each level: `|` where its line runs on below. Text, so that `memo` holds. */
  rails: string;
  hasChildren: boolean;
  current: boolean;
}

export const MemberRow = memo(function MemberRow(props: MemberRowProps) {
  const { session, rails, hasChildren, current } = props;
  const { sessionId, agent, model, usage, worktree, machine } = session;
  const t = useStrings();
  const untitled = useUntitled();
  const state = stateOf(session);
  const title = session.title || untitled;
  const tokens = usage.inputTokens + usage.outputTokens;
  return (
    // biome-ignore lint/a11y/useAriaPropsSupportedByRole: ARIA 1.2 gives a list item a level
    <li className={classes(styles.member, current && styles.current)} aria-level={rails.length + 1}>
      <a
        href={hrefOf({ page: "session", sessionId })}
        aria-current={current && "page"}
        onClick={() => leavePanelFor(sessionId)}
      >
        {[...rails].map((rail, level) => (
          <span
            key={level}
            className={classes(
              styles.rail,
              rail === "|" && styles.through,
              level === rails.length - 1 && styles.elbow,
            )}
          />
        ))}
        <span className={classes(styles.node, hasChildren && styles.stem)}>
          <span className={styles.mark} data-state={state} role="img" aria-label={t.states[state]}>
            {MARKS[state]}
          </span>
        </span>
        <span className={styles.about}>
          <span className={styles.title}>{title}</span>
          <span className={styles.activity} data-state={state}>
            <Activity session={session} state={state} />
          </span>
          {machine && (
            <span className={styles.facts}>
              <Server role="img" aria-label={t.machine} />
              <span>{machine}</span>
            </span>
          )}
          <span className={styles.facts}>
            {worktree && <FolderGit2 />}
            <span>{[titleOf(agent), model?.split("/").at(-1)].filter(Boolean).join(" · ")}</span>
            {usage.cost ? (
              <span>{formatCost(usage.cost)}</span>
            ) : (
              tokens > 0 && <span>{t.tokens(formatTokens(tokens))}</span>
            )}
          </span>
        </span>
      </a>
      <span className={styles.control}>
        <Control session={session} title={title} />
      </span>
    </li>
  );
});

function Control({ session, title }: { session: Summary; title: string }) {
  const t = useStrings();
  const { sessionId, status, stopped } = session;
  const atWork = status !== "idle";
  if (!atWork && !stopped && stateOf(session) !== "failed") return null;
  return (
    <ActionIconButton
      variant="secondary"
      size="small"
      label={atWork ? t.stop(title) : t.resume(title)}
      icon={atWork ? <Square /> : <Play />}
      action={() => call(atWork ? "session.cancel" : "session.resume", { sessionId })}
    />
  );
}
