import { useStore } from "../../state";
import type { Session } from "../../state/session";
import { TaskView } from "../tasks";
import styles from "./Composer.module.css";

/** The person's latest `!` command with its output, until the conversation has moved on from it. */
export function OwnCommand({ session }: { session: Session }) {
  const task = useStore(session, ({ tasks, entries }) => {
    const latest = tasks.findLast(({ byPerson, script }) => byPerson && !script);
    return (latest?.endedAt ?? Infinity) > (entries.at(-1)?.time ?? 0) ? latest : undefined;
  });
  if (!task) return null;
  return (
    <div className={styles.ownCommand}>
      <TaskView key={task.taskId} sessionId={session.id} task={task} latest />
    </div>
  );
}
