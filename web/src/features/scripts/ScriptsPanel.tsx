import { FileTerminal, Play } from "lucide-react";
import { useCallback, useState } from "react";
import type { Script } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { useWorkQuery } from "../../components/useQuery";
import { call, useOnline, useStore } from "../../state";
import { TaskView } from "../tasks";
import { RunDialog } from "./RunDialog";
import styles from "./Scripts.module.css";
import { useStrings } from "./strings";

export default function ScriptsPanel({ session }: PanelProps) {
  const t = useStrings();
  const sessionId = session.id;
  const list = useCallback(() => call("script.list", { sessionId }), [sessionId]);
  const query = useWorkQuery(session, list);
  const runs = useStore(session, ({ tasks }) => tasks).filter(({ script }) => script !== null);
  const [chosen, setChosen] = useState<Script | null>(null);
  return (
    <div className={styles.panel}>
      <Answered query={query}>
        {({ scripts }) => <Scripts scripts={scripts} onRun={setChosen} />}
      </Answered>
      {runs.length > 0 && (
        <section aria-label={t.runs}>
          <h3>{t.runs}</h3>
          {runs.toReversed().map((task, index) => (
            <TaskView key={task.taskId} sessionId={sessionId} task={task} latest={index === 0} />
          ))}
        </section>
      )}
      {chosen && (
        <RunDialog sessionId={sessionId} script={chosen} onClose={() => setChosen(null)} />
      )}
    </div>
  );
}

function Scripts({ scripts, onRun }: { scripts: Script[]; onRun(script: Script): void }) {
  const t = useStrings();
  const online = useOnline();
  if (scripts.length === 0) {
    return <EmptyState icon={<FileTerminal />} title={t.none} text={t.noneHint} />;
  }
  return (
    <ul className={styles.scripts}>
      {scripts.map((script) => (
        <li key={script.path}>
          <div>
            <code title={script.path}>{script.name}</code>
            <p>{script.description}</p>
          </div>
          <Button
            size="small"
            icon={<Play />}
            aria-label={t.runNamed(script.name)}
            disabled={!online}
            onClick={() => onRun(script)}
          >
            {t.run}
          </Button>
        </li>
      ))}
    </ul>
  );
}
