import { Check, CircleHelp, CircleStop, SquareTerminal, X } from "lucide-react";
import { useEffect, useState } from "react";
import { messageOf } from "../../../api/errors";
import type { Task } from "../../../api/types";
import { Button } from "../../../components/Button";
import { EmptyState } from "../../../components/EmptyState";
import { Notice } from "../../../components/Notice";
import { Spinner } from "../../../components/Spinner";
import { useAction } from "../../../components/useAction";
import { call, useOnline, useStore } from "../../../state";
import { Elapsed } from "../../conversation/clock";
import { Fold } from "../../conversation/Fold";
import { formatDuration } from "../../conversation/format";
import { Output } from "../../conversation/Output";
import type { PanelProps } from "../panel";
import { useStrings } from "./strings";
import styles from "./TasksPanel.module.css";

const REFRESH_MS = 1_000;

interface TaskProps {
  sessionId: string;
  task: Task;
}

export default function TasksPanel({ session }: PanelProps) {
  const t = useStrings();
  const tasks = useStore(session, (snapshot) => snapshot.tasks);
  if (tasks.length === 0) {
    return <EmptyState icon={<SquareTerminal />} title={t.none} text={t.noneHint} />;
  }
  return tasks
    .toReversed()
    .map((task) => <TaskView key={task.taskId} sessionId={session.id} task={task} />);
}

function TaskView({ sessionId, task }: TaskProps) {
  const t = useStrings();
  const { state, exitCode, startedAt, endedAt, command } = task;
  const [open, setOpen] = useState(state === "running");
  const failed = state === "exited" && exitCode !== 0;
  const icons = {
    running: <Spinner decorative />,
    exited: failed ? <X /> : <Check />,
    stopped: <CircleStop />,
    lost: <CircleHelp />,
  };
  return (
    <Fold
      icon={icons[state]}
      tone={failed ? "danger" : undefined}
      title={state === "exited" ? t.exited(exitCode) : t.states[state]}
      subject={<code>{command}</code>}
      facts={
        state === "running" ? (
          <Elapsed since={startedAt} />
        ) : (
          endedAt && formatDuration(endedAt - startedAt)
        )
      }
      open={open}
      onToggle={() => setOpen(!open)}
    >
      <code className={styles.command}>{command}</code>
      <TaskOutput sessionId={sessionId} task={task} />
      {state === "running" && <StopButton sessionId={sessionId} task={task} />}
    </Fold>
  );
}

/** A task's output is not streamed, so this asks for it while the task runs and is looked at. */
function TaskOutput({ sessionId, task: { taskId, state } }: TaskProps) {
  const t = useStrings();
  const online = useOnline();
  const [output, setOutput] = useState<{ text?: string; error?: string }>({});
  useEffect(() => {
    let wanted = online;
    async function refresh() {
      if (!wanted) return;
      const next = await call("task.output", { sessionId, taskId }).catch((error) => ({
        error: messageOf(error),
      }));
      if (wanted) setOutput(next);
      // A hidden tab gets no animation frames, and so makes no requests.
      if (state === "running") setTimeout(() => requestAnimationFrame(refresh), REFRESH_MS);
    }
    void refresh();
    return () => {
      wanted = false;
    };
  }, [sessionId, taskId, state, online]);
  if (output.error) return <Notice tone="danger">{output.error}</Notice>;
  if (output.text === undefined) return null;
  return output.text ? <Output text={output.text} live /> : <Notice>{t.noOutput}</Notice>;
}

function StopButton({ sessionId, task: { taskId } }: TaskProps) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  return (
    <Button
      className={styles.stop}
      variant="danger"
      size="small"
      icon={<CircleStop />}
      busy={busy}
      disabled={!online}
      onClick={() => run(() => call("task.stop", { sessionId, taskId }))}
    >
      {t.stop}
    </Button>
  );
}
