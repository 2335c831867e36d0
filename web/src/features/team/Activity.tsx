import type { Summary } from "../../api/types";
import { useStrings as useToolStrings } from "../../components/callStrings";
import { subjectOf, verbOf } from "../../components/describeCall";
import { useUntitled } from "../../components/strings";
import { useWaitLine } from "../../components/waitStrings";
import { host, useStore } from "../../state";
import { steps } from "./steps";
import { useStrings } from "./strings";
import type { State } from "./tree";

const NAMES_SHOWN = 2;

/** One line on what a member is doing, or how it has ended. */
export function Activity({ session, state }: { session: Summary; state: State }) {
  const t = useStrings();
  const waitLine = useWaitLine(session.wait);
  switch (state) {
    case "asking":
    case "running":
      return <CurrentStep session={session} asking={state === "asking"} />;
    case "delayed":
      return <span title={session.wait?.cause}>{waitLine}</span>;
    case "waiting":
      return <Awaited ids={session.waitingOn} />;
    case "failed":
      return session.startup.error ?? (session.lastOutcome === "limit" ? t.limit : t.states.failed);
    default:
      return t.states[state];
  }
}

function CurrentStep({ session, asking }: { session: Summary; asking: boolean }) {
  const t = useStrings();
  const { verbs } = useToolStrings();
  const step = useStore(steps, (all) => all.get(session.sessionId));
  const call = step?.calls[0];
  if (call) {
    const verb = verbOf(call, verbs);
    return (
      <>
        {asking ? `${t.states.asking} · ${verb}` : verb} <code>{subjectOf(call, session.cwd)}</code>
      </>
    );
  }
  if (asking) return t.states.asking;
  if (session.startup.stage !== "started") return t.starting;
  if (step?.activity) return step.activity;
  return step?.writing ? t.writing : t.thinking;
}

function Awaited({ ids }: { ids: string[] }) {
  const t = useStrings();
  const untitled = useUntitled();
  const names = useStore(host.list, ({ byId }) =>
    ids
      .slice(0, NAMES_SHOWN)
      .map((id) => byId.get(id)?.title || untitled)
      .join(t.comma),
  );
  return ids.length > 0 ? t.waitsFor(names, ids.length - NAMES_SHOWN) : t.waitsForScript;
}
