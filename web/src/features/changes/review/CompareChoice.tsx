import type { AnyEvent, Comparison } from "../../../api/types";
import { Select } from "../../../components/Field";
import { useStore } from "../../../state";
import { openPanel } from "../../../state/panel";
import type { Session } from "../../../state/session";
import { useStrings } from "./strings";

const GLIMPSE = 60;
const KINDS = ["session", "uncommitted", "branch"] as const;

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

function choose(value: string): void {
  const compare = KINDS.find((kind) => kind === value);
  openPanel.set({ name: "changes", compare, entry: compare ? undefined : Number(value) });
}

interface CompareChoiceProps {
  session: Session;
  /** Those that changed a file. */
  turns: number[];
  compare: Comparison;
}

export function CompareChoice({ session, turns, compare: { kind, turn } }: CompareChoiceProps) {
  const t = useStrings();
  const entries = useStore(session, (snapshot) => snapshot.entries);
  const listed = !turn || turns.includes(turn) ? turns : [...turns, turn];
  const options = [
    ...KINDS.map((value) => ({ value, label: t.kinds[value] })),
    ...listed.map((each, index) => ({
      value: String(each),
      label: `${index + 1}. ${promptOf(entries, each) || t.aTurn}`,
    })),
  ];
  return (
    <Select
      label={t.scope}
      hideLabel
      value={String(turn ?? kind)}
      options={options}
      onChange={choose}
    />
  );
}
