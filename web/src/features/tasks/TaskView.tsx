import { Check, CircleHelp, CircleStop, X } from "lucide-react";
import { useState } from "react";
import type { Task } from "../../api/types";
import { ActionButton } from "../../components/ActionButton";
import { Elapsed } from "../../components/clock";
import { Fold } from "../../components/Fold";
import { formatDuration } from "../../components/format";
import { Notice } from "../../components/Notice";
import { Output } from "../../components/Output";
import { Spinner } from "../../components/Spinner";
import { call } from "../../state";
import { useStrings } from "./strings";
import styles from "./TaskView.module.css";
import { useTaskOutput } from "./useTaskOutput";

interface TaskProps {
  sessionId: string;
  task: Task;
}

interface TaskViewProps extends TaskProps {
  /** It starts open even if it has ended. */
  latest?: boolean;
}

export default function TaskView({ sessionId, task, latest = false }: TaskViewProps) {
  const t = useStrings();
  const { state, exitCode, startedAt, endedAt, command } = task;
  const [open, setOpen] = useState(latest || state === "running");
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
      subject={<code>{task.script?.split("/").at(-1) ?? command}</code>}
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

function TaskOutput({ sessionId, task }: TaskProps) {
  const t = useStrings();
  const output = useTaskOutput(sessionId, task);
  if (output.error) return <Notice tone="danger">{output.error}</Notice>;
  if (output.text === undefined) return null;
  return output.text ? <Output text={output.text} printed live /> : <Notice>{t.noOutput}</Notice>;
}

function StopButton({ sessionId, task: { taskId } }: TaskProps) {
  const t = useStrings();
  return (
    <ActionButton
      className={styles.stop}
      variant="danger"
      size="small"
      icon={<CircleStop />}
      action={() => call("task.stop", { sessionId, taskId })}
    >
      {t.stop}
    </ActionButton>
  );
}
