import { Plus, Terminal, Trash2 } from "lucide-react";
import { useCallback, useRef } from "react";
import { Answered } from "../../components/Answered";
import { Button, IconButton } from "../../components/Button";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { useQuery } from "../../components/useQuery";
import { call, callUndoably, useOnline } from "../../state";
import { useKept } from "../../state/kept";
import { useStrings } from "./strings";
import { TerminalView } from "./TerminalView";
import styles from "./terminal.module.css";

/** A session's terminals. The first starts by itself when the panel opens. */
export default function TerminalPanel({ session: { id: sessionId } }: PanelProps) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const [chosenId, choose] = useKept(`terminal.${sessionId}`, "");
  const hasHadOne = useRef(false);
  const query = useQuery(
    useCallback(async () => {
      const { terminals } = await call("terminal.list", { sessionId });
      const needsOne = terminals.length === 0 && !hasHadOne.current;
      const shown = needsOne ? [await call("terminal.open", { sessionId })] : terminals;
      hasHadOne.current = true;
      return shown;
    }, [sessionId]),
  );
  const current = query.value?.find((each) => each.terminalId === chosenId) ?? query.value?.at(-1);

  async function add() {
    choose((await call("terminal.open", { sessionId })).terminalId);
    query.reload();
  }

  async function replace(terminalId: string) {
    // After a restart of the host there is nothing to close.
    await call("terminal.close", { sessionId, terminalId }).catch(() => {});
    await add();
  }

  function close(terminalId: string) {
    const remove = () => callUndoably("terminal.close", { sessionId, terminalId });
    return undoably(t.closed, remove, query.reload);
  }

  return (
    <div className={styles.panel}>
      <Answered query={query}>
        {(terminals) =>
          current ? (
            <>
              <div className={styles.bar}>
                <div className={styles.tabs}>
                  {terminals.map(({ terminalId, name }) => (
                    <Button
                      key={terminalId}
                      size="small"
                      variant={terminalId === current.terminalId ? "secondary" : "ghost"}
                      aria-current={terminalId === current.terminalId}
                      onClick={() => choose(terminalId)}
                    >
                      {name}
                    </Button>
                  ))}
                </div>
                <IconButton
                  size="small"
                  label={t.add}
                  icon={<Plus />}
                  disabled={busy || !online}
                  onClick={() => run(add)}
                />
                <IconButton
                  size="small"
                  label={t.close}
                  icon={<Trash2 />}
                  disabled={busy || !online}
                  onClick={() => run(() => close(current.terminalId))}
                />
              </div>
              <TerminalView
                key={current.terminalId}
                sessionId={sessionId}
                terminalId={current.terminalId}
                onRestart={() => run(() => replace(current.terminalId))}
              />
            </>
          ) : (
            <EmptyState icon={<Terminal />} title={t.none}>
              <Button busy={busy} disabled={!online} onClick={() => run(add)}>
                {t.add}
              </Button>
            </EmptyState>
          )
        }
      </Answered>
    </div>
  );
}
