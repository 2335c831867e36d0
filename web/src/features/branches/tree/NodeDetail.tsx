import { GitFork, Tag } from "lucide-react";
import { useCallback, useState } from "react";
import type { Node } from "../../../api/types";
import { ActionButton } from "../../../components/ActionButton";
import { Answered } from "../../../components/Answered";
import { Button } from "../../../components/Button";
import { plainName, subjectOf } from "../../../components/describeCall";
import { Checkbox, TextField } from "../../../components/Field";
import { Form } from "../../../components/Form";
import { Markdown } from "../../../components/markdown/Markdown";
import { RelativeTime } from "../../../components/RelativeTime";
import { useQuery } from "../../../components/useQuery";
import { call, useOnline, useStore } from "../../../state";
import { narrow } from "../../../state/layout";
import { openPanel } from "../../../state/panel";
import { navigate } from "../../../state/router";
import { foldRows, type Row } from "../../../state/rows";
import type { Session } from "../../../state/session";
import { moverOf } from "../mover";
import { useStrings } from "./strings";
import styles from "./tree.module.css";

const ENTRIES_READ = 100;
const LONGEST_LABEL = 100;

interface NodeProps {
  session: Session;
  node: Node;
}

/** On a phone the panel covers the conversation, and what a move has to say. */
function uncover(): void {
  if (narrow.get()) openPanel.set(null);
}

/** What a node says, read without moving the head, and what can be done with it. */
export function NodeDetail({
  session,
  node,
  isHead,
  readTo,
}: NodeProps & { isHead: boolean; readTo: number }) {
  const t = useStrings();
  const online = useOnline();
  const mover = moverOf(session);
  const working = useStore(mover, ({ phase }) => phase?.name === "working");

  const [summarise, setSummarise] = useState(false);
  const [labelling, setLabelling] = useState(false);

  function go() {
    uncover();
    void mover.start({ kind: "go", entry: node.end, summarise });
  }

  function show() {
    uncover();
    navigate({ page: "session", sessionId: session.id, entry: node.entry });
  }

  return (
    <div className={styles.detail}>
      <p className={styles.facts}>
        {!node.onBranch && `${t.offBranch} · `}
        {node.steps ? `${t.steps(node.steps)} · ` : null}
        {node.time && <RelativeTime time={node.time} />}
      </p>
      <Reading session={session} node={node} readTo={readTo} />
      {labelling ? (
        <LabelForm session={session} node={node} onDone={() => setLabelling(false)} />
      ) : (
        <>
          {!isHead && (
            <Checkbox label={t.carrySummary} checked={summarise} onChange={setSummarise} />
          )}
          <div className={styles.actions}>
            {!isHead && (
              <Button size="small" variant="primary" busy={working} disabled={!online} onClick={go}>
                {t.go}
              </Button>
            )}
            <ActionButton size="small" icon={<GitFork />} action={() => mover.fork(node.end)}>
              {t.fork}
            </ActionButton>
            <Button
              size="small"
              icon={<Tag />}
              disabled={!online}
              onClick={() => setLabelling(true)}
            >
              {t.label}
            </Button>
            {node.onBranch && (
              <Button size="small" variant="ghost" onClick={show}>
                {t.show}
              </Button>
            )}
          </div>
        </>
      )}
    </div>
  );
}

function Reading({ session, node: { entry }, readTo }: NodeProps & { readTo: number }) {
  const t = useStrings();
  const cwd = useStore(session, ({ summary }) => summary?.cwd ?? "");
  const fetch = useCallback(async () => {
    const request = {
      sessionId: session.id,
      end: readTo,
      limit: Math.min(ENTRIES_READ, readTo - entry + 1),
    };
    const { events } = await call("session.history", request);
    const own = events.filter(({ seq }) => seq >= entry);
    return { rows: foldRows([], own), isCut: (events[0]?.seq ?? 0) > entry };
  }, [session, entry, readTo]);
  return (
    <Answered query={useQuery(fetch)}>
      {({ rows, isCut }) => (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        <div className={styles.reading} tabIndex={0}>
          {isCut && <p className={styles.facts}>{t.cut}</p>}
          {rows.map((row) => (
            <PlainRow key={row.key} row={row} cwd={cwd} />
          ))}
        </div>
      )}
    </Answered>
  );
}

function PlainRow({ row, cwd }: { row: Row; cwd: string }) {
  switch (row.kind) {
    case "user":
    case "received":
      return <p className={styles.plain}>{row.data.text}</p>;
    case "text":
      return <Markdown text={row.text} />;
    case "summary":
    case "note":
      return <Markdown text={row.data.text} />;
    case "tool":
      return (
        <code className={styles.call}>
          {plainName(row.call.name)} {subjectOf(row.call, cwd)}
        </code>
      );
    case "turn-end":
      return <p className={styles.facts}>{row.data.error?.message}</p>;
    default:
      return null;
  }
}

function LabelForm({ session, node, onDone }: NodeProps & { onDone(): void }) {
  const t = useStrings();
  const [label, setLabel] = useState(node.label ?? "");
  const save = () =>
    call("session.label", { sessionId: session.id, entry: node.end, label }).then(onDone);
  return (
    <Form submitLabel={t.save} onSubmit={save} onCancel={onDone}>
      <TextField
        autoFocus
        label={t.label}
        hint={node.label && t.labelHint}
        maxLength={LONGEST_LABEL}
        value={label}
        onChange={(event) => setLabel(event.target.value)}
      />
    </Form>
  );
}
