import { FileDiff, History, Info } from "lucide-react";
import { useCallback, useState } from "react";
import type { AnyEvent, Changes } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { Select } from "../../components/Field";
import { Notice } from "../../components/Notice";
import { useQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { ChangedFileView } from "./ChangedFileView";
import { Counts } from "./Counts";
import styles from "./changes.module.css";
import { RestoreReport } from "./Restore";
import { useStrings } from "./strings";

const FILES_AT_ONCE = 100;
/** Up to so many files, every diff is open from the start. */
const FILES_OPEN = 5;
const GLIMPSE = 60;

function useChanges(session: Session, turn?: number) {
  const revision = useStore(session.revisions, ({ files }) => files);
  const fetch = useCallback(
    () => call("changes.list", { sessionId: session.id, turn }),
    [session, turn, revision],
  );
  return useQuery(fetch);
}

/** What the turn that starts at `entry` did to the files, or without one the whole branch. */
export default function ChangesPanel({ session, entry }: PanelProps) {
  const whole = useChanges(session);
  const last = whole.value?.lastRestore;
  return (
    <div className={styles.panel}>
      <TurnChoice session={session} turns={whole.value?.turns ?? []} chosen={entry} />
      {last && (
        <Notice icon={<History />}>
          <RestoreReport session={session} {...last} canGoOn={!!whole.value?.canRestoreRest} />
        </Notice>
      )}
      {entry === undefined ? (
        <Answered query={whole}>
          {(changes) => <FileList session={session} changes={changes} />}
        </Answered>
      ) : (
        <OfTurn key={entry} session={session} turn={entry} />
      )}
    </div>
  );
}

function OfTurn({ session, turn }: { session: Session; turn: number }) {
  return (
    <Answered query={useChanges(session, turn)}>
      {(changes) => <FileList session={session} turn={turn} changes={changes} />}
    </Answered>
  );
}

/** The message that a turn answers, if it is loaded. A retry answers the one before it. */
function promptOf(entries: readonly AnyEvent[], turn: number): string | undefined {
  const start = entries.find(({ seq }) => seq === turn);
  if (start?.type !== "turn/start") return undefined;
  const messages = entries.filter((entry) => entry.type === "user/message");
  const message =
    start.data.purpose === "retry"
      ? messages.findLast(({ seq }) => seq < turn)
      : messages.find(({ seq }) => seq > turn);
  return message?.data.text.slice(0, GLIMPSE);
}

function TurnChoice({
  session,
  turns,
  chosen,
}: {
  session: Session;
  turns: number[];
  chosen?: number;
}) {
  const t = useStrings();
  const entries = useStore(session, (snapshot) => snapshot.entries);
  const listed = chosen === undefined || turns.includes(chosen) ? turns : [...turns, chosen];
  const options = listed.map((turn, index) => ({
    value: String(turn),
    label: `${index + 1}. ${promptOf(entries, turn) || t.aTurn}`,
  }));
  return (
    <Select
      label={t.scope}
      hideLabel
      value={String(chosen ?? "")}
      options={[{ value: "", label: t.wholeSession }, ...options]}
      onChange={(value) => openPanel.set({ name: "changes", entry: Number(value) || undefined })}
    />
  );
}

function FileList({
  session,
  turn,
  changes,
}: {
  session: Session;
  turn?: number;
  changes: Changes;
}) {
  const t = useStrings();
  const { files, total, warnings } = changes;
  const [count, setCount] = useState(FILES_AT_ONCE);
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} icon={<Info />}>
          {warning}
        </Notice>
      ))}
      {total === 0 ? (
        <EmptyState icon={<FileDiff />} title={t.none} text={t.noneHint} />
      ) : (
        <p className={styles.total}>
          <strong>{t.changed(total)}</strong> <Counts files={files} />
          <span className={styles.muted}>{t.commentHint}</span>
        </p>
      )}
      <div>
        {files.slice(0, count).map((file) => (
          <ChangedFileView
            key={file.path}
            session={session}
            turn={turn}
            file={file}
            startsOpen={total <= FILES_OPEN}
          />
        ))}
      </div>
      {files.length > count && (
        <Button variant="ghost" onClick={() => setCount(count + FILES_AT_ONCE)}>
          {t.moreFiles}
        </Button>
      )}
      {files.length <= count && total > files.length && (
        <p className={styles.muted}>{t.unlisted(total - files.length)}</p>
      )}
    </>
  );
}
