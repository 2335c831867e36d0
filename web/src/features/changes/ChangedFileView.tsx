import { Check, FileMinus, FilePen, FilePlus } from "lucide-react";
import { type KeyboardEvent, useCallback, useMemo, useState } from "react";
import type { ChangedFile, FileDiff } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Diff } from "../../components/Diff";
import {
  anchorOf,
  type DiffLine,
  diffLines,
  findLine,
  type LineAnchor,
} from "../../components/diffLines";
import { TextArea } from "../../components/Field";
import { Fold } from "../../components/Fold";
import { Form } from "../../components/Form";
import { handleEditorKey } from "../../components/keys";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { useKept } from "../../state/kept";
import type { Session } from "../../state/session";
import { addToComposer } from "../composer";
import { Counts } from "./Counts";
import styles from "./changes.module.css";
import { useStrings } from "./strings";

const ICONS = { added: <FilePlus />, modified: <FilePen />, deleted: <FileMinus /> };
const LONGEST_QUOTE = 300;

interface FileProps {
  session: Session;
  turn: number | undefined;
  file: ChangedFile;
}

export function ChangedFileView({ startsOpen, ...props }: FileProps & { startsOpen: boolean }) {
  const t = useStrings();
  const { file } = props;
  const [open, setOpen] = useState(startsOpen);
  const cut = file.path.lastIndexOf("/") + 1;
  const facts = (
    <>
      {file.shared && <span className={styles.conflict}>{t.sharedMark}</span>}
      {file.omitted ? t.omitted[file.omitted].mark : t.status[file.status]}
      <Counts files={[file]} />
    </>
  );
  return (
    <div className={styles.file} title={open ? undefined : file.path}>
      <Fold
        icon={ICONS[file.status]}
        title={file.path.slice(cut)}
        subject={file.path.slice(0, cut)}
        facts={facts}
        open={open}
        onToggle={() => setOpen(!open)}
      >
        {file.shared && <p className={styles.muted}>{t.shared}</p>}
        {file.omitted ? (
          <p className={styles.muted}>{t.omitted[file.omitted].why}</p>
        ) : (
          <Fetched {...props} />
        )}
      </Fold>
    </div>
  );
}

/** Each new list has new `file` objects, so the diff is as fresh as the list. */
function Fetched({ session, turn, file }: FileProps) {
  const fetch = useCallback(
    () => call("changes.diff", { sessionId: session.id, path: file.path, turn }),
    [session, turn, file],
  );
  return (
    <Answered query={useQuery(fetch)}>
      {(diff) => <CommentedDiff session={session} fileDiff={diff} />}
    </Answered>
  );
}

function CommentedDiff({ session, fileDiff }: { session: Session; fileDiff: FileDiff }) {
  const t = useStrings();
  const { file, diff, truncated, oldMode, newMode } = fileDiff;
  const lines = useMemo(() => diffLines(diff), [diff]);
  const key = `comment.${session.id}.${file.path}`;
  const [draft, setDraft] = useKept<{ anchor: LineAnchor; text: string } | null>(key, null);
  const [anchors, setAnchors] = useState<readonly LineAnchor[]>([]);
  const comment = draft?.text ?? "";
  const chosen = draft && findLine(lines, draft.anchor);
  const commented = useMemo(
    () => anchors.map((anchor) => findLine(lines, anchor)?.index),
    [anchors, lines],
  );

  async function add(line: DiffLine) {
    if (!comment.trim()) return;
    const place = `${file.path}:${line.number}${line.kind === "removed" ? ` ${t.removedLine}` : ""}`;
    addToComposer(
      session.id,
      `${place}\n> ${line.text.trim().slice(0, LONGEST_QUOTE)}\n${comment.trim()}`,
    );
    setAnchors([...anchors, anchorOf(lines, line)]);
    setDraft(null);
  }

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>, line: DiffLine) {
    const figure = event.currentTarget.closest("figure");
    handleEditorKey(event, {
      confirm: () => add(line),
      cancel() {
        figure?.querySelector<HTMLElement>(`[data-line="${line.index}"]`)?.focus();
        setDraft(null);
      },
    });
  }

  function below(line: DiffLine) {
    if (line.index !== chosen?.index) {
      return (
        commented.includes(line.index) && (
          <p className={styles.commented} role="status">
            <Check />
            {t.inComposer}
          </p>
        )
      );
    }
    return form(line);
  }

  function form(line: DiffLine) {
    return (
      <div className={styles.comment}>
        <Form
          submitLabel={t.addComment}
          disabled={!comment.trim()}
          onSubmit={() => add(line)}
          onCancel={() => setDraft(null)}
        >
          <TextArea
            autoFocus
            label={t.comment}
            hideLabel
            placeholder={t.comment}
            rows={2}
            value={comment}
            onChange={(event) => draft && setDraft({ ...draft, text: event.target.value })}
            onKeyDown={(event) => onKeyDown(event, line)}
          />
        </Form>
      </div>
    );
  }

  const modeChanged = oldMode && newMode && oldMode !== newMode;
  const label = ({ kind, number = 0 }: DiffLine) =>
    kind === "removed" ? t.commentOnRemoved(number) : t.commentOn(number);
  return (
    <>
      {modeChanged && <p className={styles.muted}>{t.mode(oldMode, newMode)}</p>}
      {diff ? (
        <Diff
          className={styles.diff}
          diff={diff}
          choice={{
            label,
            below,
            onChoose: (line) => setDraft({ anchor: anchorOf(lines, line), text: comment }),
          }}
        />
      ) : (
        !modeChanged && <p className={styles.muted}>{t.emptyFile}</p>
      )}
      {draft && !chosen && (
        <>
          <p className={styles.muted}>
            {t.lineIsGone} <code>{draft.anchor.line.text}</code>
          </p>
          {form(draft.anchor.line)}
        </>
      )}
      {truncated && <p className={styles.muted}>{t.truncated}</p>}
    </>
  );
}
