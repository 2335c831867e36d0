import { X } from "lucide-react";
import { IconButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useOnChange } from "../../components/useOnChange";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./Composer.module.css";
import { type Answer, commandRuns, dismissAnswer, stateOf } from "./commands";
import { useStrings } from "./strings";

/** What the last command said, for as long as that is true. */
export function CommandAnswer({ session }: { session: Session }) {
  const answer = useStore(commandRuns, (all) => all[session.id]);
  const state = useStore(
    session,
    ({ summary, entries }) => summary && stateOf(summary, entries.at(-1)?.seq),
  );
  if (typeof answer !== "object") return null;
  return <AnswerNotice sessionId={session.id} answer={answer} state={state} />;
}

function AnswerNotice(props: { sessionId: string; answer: Answer; state: string | undefined }) {
  const { sessionId, answer, state } = props;
  const t = useStrings();
  const dismiss = () => dismissAnswer(sessionId);
  // The stream may bring the state that the command made a moment after its answer.
  const isCurrent = answer.failed || answer.state === state;
  useOnChange(answer.failed ? state : isCurrent, () => {
    if (answer.failed || !isCurrent) dismiss();
  });
  if (!isCurrent) return null;
  return (
    <Notice
      className={styles.output}
      tone={answer.failed ? "danger" : "neutral"}
      action={<IconButton size="small" label={t.dismiss} icon={<X />} onClick={dismiss} />}
    >
      {answer.text}
    </Notice>
  );
}
