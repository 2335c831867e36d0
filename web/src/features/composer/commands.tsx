import { X } from "lucide-react";
import { useState } from "react";
import { hasCode, messageOf } from "../../api/errors";
import { Button, IconButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { call } from "../../state";
import styles from "./Composer.module.css";
import { useStrings } from "./strings";

interface CommandResult {
  outcome: "done" | "failed" | "unknown";
  text: string;
}

/** Runs a session's slash commands, and holds what the last one said. */
export function useCommands(sessionId: string) {
  const [running, setRunning] = useState(false);
  const [result, setResult] = useState<CommandResult | null>(null);

  /** Resolves to whether it worked. */
  async function run(command: { name: string; args: string }): Promise<boolean> {
    setRunning(true);
    try {
      const { text } = await call("session.command", { sessionId, ...command });
      setResult(text ? { outcome: "done", text } : null);
      return true;
    } catch (error) {
      const isUnknown = hasCode(error, "not-found") && error.details.kind === "command";
      setResult({ outcome: isUnknown ? "unknown" : "failed", text: messageOf(error) });
      return false;
    } finally {
      setRunning(false);
    }
  }

  return { run, running, result, dismiss: () => setResult(null) };
}

interface CommandNoticeProps {
  result: CommandResult;
  /** For text that only looked like a command. */
  onSendAsMessage?(): void;
  onDismiss(): void;
}

export function CommandNotice({ result, onSendAsMessage, onDismiss }: CommandNoticeProps) {
  const t = useStrings();
  return (
    <Notice
      className={styles.output}
      tone={result.outcome === "done" ? "neutral" : "danger"}
      action={
        <>
          {result.outcome === "unknown" && onSendAsMessage && (
            <Button size="small" onClick={onSendAsMessage}>
              {t.sendAsMessage}
            </Button>
          )}
          <IconButton size="small" label={t.dismiss} icon={<X />} onClick={onDismiss} />
        </>
      }
    >
      {result.text}
    </Notice>
  );
}
