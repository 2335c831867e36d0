import { SquareTerminal } from "lucide-react";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { useStore } from "../../state";
import { useStrings } from "./strings";
import TaskView from "./TaskView";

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
