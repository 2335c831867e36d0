import { CircleAlert, CirclePause, Clock, Hand, Hourglass } from "lucide-react";
import type { Summary } from "../../api/types";
import { Spinner } from "../../components/Spinner";
import { useWaitLine } from "../../components/waitStrings";
import styles from "./StatusMark.module.css";
import { useStrings } from "./strings";

/** Each differs in shape too, for those who cannot tell the colours apart. */
const MARKS = {
  asking: <Hand />,
  askedBelow: <Hand />,
  delayed: <Clock />,
  running: <Spinner decorative />,
  waiting: <Hourglass />,
  waitingForTask: <Hourglass />,
  failed: <CircleAlert />,
  stopped: <CirclePause />,
  unread: <span className={styles.dot} />,
};

interface StatusMarkProps {
  session: Summary;
  /** Whether one of its descendants waits for a person. */
  askedBelow?: boolean;
}

/** What a person most needs to know of a session, if anything. */
function stateOf({ session, askedBelow }: StatusMarkProps): keyof typeof MARKS | null {
  if (session.asks.length > 0) return "asking";
  if (askedBelow) return "askedBelow";
  if (session.wait) return "delayed";
  if (session.status === "running") return "running";
  if (session.status === "waiting_for_children") {
    return session.waitingOn.length > 0 ? "waiting" : "waitingForTask";
  }
  if (session.lastOutcome === "failed" || session.startup.error) return "failed";
  if (session.stopped) return "stopped";
  return session.unread ? "unread" : null;
}

export function StatusMark(props: StatusMarkProps) {
  const { states } = useStrings();
  const state = stateOf(props);
  const waitLine = useWaitLine(props.session.wait);
  if (state === null) return <span className={styles.mark} />;
  const label = state === "delayed" ? (waitLine ?? undefined) : states[state];
  return (
    <span className={styles.mark} data-state={state} role="img" title={label} aria-label={label}>
      {MARKS[state]}
    </span>
  );
}
