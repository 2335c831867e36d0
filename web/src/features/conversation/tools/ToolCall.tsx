import { Ban, Check, CircleDashed, CircleHelp, CircleStop, Hand, X } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { useStrings } from "../../../components/callStrings";
import { Elapsed } from "../../../components/clock";
import {
  descriptionOf,
  ownName,
  sessionOf,
  subjectOf,
  verbOf,
} from "../../../components/describeCall";
import { diffCounts } from "../../../components/diffLines";
import { Fold, type FoldProps } from "../../../components/Fold";
import { formatDuration } from "../../../components/format";
import { LineCounts } from "../../../components/LineCounts";
import { SessionLink } from "../../../components/SessionLink";
import { Spinner } from "../../../components/Spinner";
import { host, useStore } from "../../../state";
import type { ToolRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { AskCard } from "../../asks";
import { BranchMenu } from "../../branches";
import { Pictures } from "../Pictures";
import { useFold } from "../viewMemory";
import { changesOf } from "./Changes";
import { FindingsFact } from "./Findings";
import { ToolDetail } from "./ToolDetail";
import styles from "./tools.module.css";

const LOOKS: Record<ToolRow["state"], { icon: ReactNode; tone?: FoldProps["tone"] }> = {
  requested: { icon: <CircleDashed /> },
  asking: { icon: <Hand />, tone: "attention" },
  running: { icon: <Spinner decorative /> },
  done: { icon: <Check className={styles.done} /> },
  failed: { icon: <X />, tone: "danger" },
  denied: { icon: <Ban /> },
  "not-run": { icon: <Ban /> },
  stopped: { icon: <CircleStop /> },
  unknown: { icon: <CircleHelp /> },
};

/** One line from the request to the result. While the call asks, its card is below. */
export function ToolCall({ session, row }: RowProps<ToolRow>) {
  const t = useStrings();
  const { call, state, ask } = row;
  const cwd = useStore(session, ({ summary }) => summary?.cwd ?? "");
  const subject = useMemo(() => subjectOf(call, cwd), [call, cwd]);
  const description = useMemo(() => descriptionOf(call), [call]);
  const other = sessionOf(call, row.result);
  const isLinked = useStore(host.list, ({ byId }) => other !== undefined && byId.has(other));
  const linkSaysIt = isLinked && ownName(call.name) === "create_session";
  return (
    <>
      <Fold
        {...useFold(session, row.key)}
        {...(LOOKS[state] ?? LOOKS.unknown)}
        title={verbOf(call, t.verbs)}
        subject={
          !linkSaysIt && (
            <>
              {description && <span className={styles.description}>{description} </span>}
              <code>{subject}</code>
            </>
          )
        }
        facts={<Facts row={row} />}
        link={other && isLinked ? <SessionLink sessionId={other} /> : undefined}
      >
        <ToolDetail session={session} row={row} />
        {row.result && (
          <div className={styles.branch}>
            <BranchMenu session={session} row={row} />
          </div>
        )}
      </Fold>
      {row.result && <Pictures images={row.result.images} />}
      {state === "asking" && ask && (
        <div className={styles.ask}>
          <AskCard key={ask.askId} ask={ask} />
        </div>
      )}
    </>
  );
}

function Facts({ row: { state, result, startedAt } }: { row: ToolRow }) {
  const t = useStrings();
  const counts = useMemo(() => changesOf(result).map(({ diff }) => diffCounts(diff)), [result]);
  const iconSaysIt = state === "done" || state === "running";
  return (
    <>
      <FindingsFact result={result} />
      <LineCounts files={counts} />
      <span className={iconSaysIt ? "visually-hidden" : undefined}>{t.states[state]}</span>
      {state === "running" && startedAt !== undefined && <Elapsed since={startedAt} />}
      {typeof result?.durationMs === "number" && formatDuration(result.durationMs)}
    </>
  );
}
