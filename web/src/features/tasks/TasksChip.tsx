import { SquareTerminal } from "lucide-react";
import { Button } from "../../components/Button";
import { useStore } from "../../state";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { useStrings } from "./strings";

/** Shows only while commands run in the background. */
export function TasksChip({ session }: { session: Session }) {
  const t = useStrings();
  const running = useStore(
    session,
    ({ tasks }) => tasks.filter(({ state }) => state === "running").length,
  );
  if (running === 0) return null;
  return (
    <Button
      variant="ghost"
      size="small"
      icon={<SquareTerminal />}
      aria-label={t.running(running)}
      title={t.running(running)}
      onClick={() => openPanel.set({ name: "tasks" })}
    >
      {running}
    </Button>
  );
}
