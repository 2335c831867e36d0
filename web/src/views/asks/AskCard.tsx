import type { AnswersInit, Ask, DecisionInit } from "../../api/types";
import { Button } from "../../components/Button";
import { Diff } from "../../components/Diff";
import { useAction } from "../../components/useAction";
import { respond, useOnline } from "../../state";
import styles from "./AskCard.module.css";
import { useStrings } from "./strings";

/** A pending ask, answerable in place. The conversation and the inbox both show it. */
export function AskCard({ ask: { askId, request } }: { ask: Ask }) {
  const t = useStrings();
  const { busy, run } = useAction();
  const disabled = !useOnline() || busy;
  const answer = (value: DecisionInit | AnswersInit) => run(() => respond(askId, value));
  if (request.kind === "question") {
    return (
      <div className={styles.card}>
        {request.questions.map(({ id, text }) => (
          <p key={id}>{text}</p>
        ))}
        <div className={styles.actions}>
          <Button disabled={disabled} onClick={() => answer({ answers: [] })}>
            {t.skip}
          </Button>
        </div>
      </div>
    );
  }
  return (
    <div className={styles.card}>
      <p>{request.why}</p>
      <code>{request.target}</code>
      {request.diff && <Diff diff={request.diff} />}
      <div className={styles.actions}>
        <Button variant="primary" disabled={disabled} onClick={() => answer({ decision: "allow" })}>
          {t.allow}
        </Button>
        <Button disabled={disabled} onClick={() => answer({ decision: "deny" })}>
          {t.deny}
        </Button>
      </div>
    </div>
  );
}
