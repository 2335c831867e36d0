import { FolderGit2 } from "lucide-react";
import { memo } from "react";
import type { Summary } from "../../api/types";
import { classes } from "../../components/classes";
import { RelativeTime } from "../../components/RelativeTime";
import { useUntitled } from "../../components/strings";
import { formatClock } from "../../components/waitStrings";
import { hrefOf } from "../../state/router";
import styles from "./lines.module.css";
import type { Intent } from "./SessionDialog";
import { SessionMenu } from "./SessionMenu";
import { StatusMark } from "./StatusMark";
import { useStrings } from "./strings";

const DEEPEST_INDENT = 4;
const INDENT_PX = 14;

interface SessionLineProps {
  session: Summary;
  depth: number;
  askedBelow: boolean;
  current: boolean;
  online: boolean;
  onIntent(intent: Intent): void;
}

export const SessionLine = memo(function SessionLine(props: SessionLineProps) {
  const { session, depth, askedBelow, current, online, onIntent } = props;
  const t = useStrings();
  const untitled = useUntitled();
  const title = session.title || untitled;
  return (
    <div
      className={classes(styles.session, current && styles.current)}
      style={{ marginInlineStart: Math.min(depth, DEEPEST_INDENT) * INDENT_PX }}
    >
      <a
        className={classes(styles.link, session.unread && styles.unread)}
        href={hrefOf({ page: "session", sessionId: session.sessionId })}
        aria-current={current && "page"}
      >
        <StatusMark session={session} askedBelow={askedBelow} />
        <span className={styles.title} title={title}>
          {title}
        </span>
        {session.worktree && (
          <FolderGit2 className={styles.worktree} role="img" aria-label={t.inWorktree} />
        )}
        {session.wait?.retryAt ? (
          <span className={styles.time}>{formatClock(session.wait.retryAt)}</span>
        ) : (
          <RelativeTime className={styles.time} time={session.updatedAt} />
        )}
      </a>
      <SessionMenu session={session} current={current} online={online} onIntent={onIntent} />
    </div>
  );
});
