import { ShieldAlert } from "lucide-react";
import { useCallback, useState } from "react";
import { hasCode } from "../../api/errors";
import type { Review, Script } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Dialog } from "../../components/Dialog";
import { Checkbox, TextField, VERBATIM } from "../../components/Field";
import { Form } from "../../components/Form";
import { CodeBlock } from "../../components/markdown/CodeBlock";
import { Notice } from "../../components/Notice";
import { revealInvisible } from "../../components/revealInvisible";
import { useQuery } from "../../components/useQuery";
import { splitWords } from "../../components/words";
import { call, useOnline } from "../../state";
import styles from "./Scripts.module.css";
import { useStrings } from "./strings";

interface RunDialogProps {
  sessionId: string;
  script: Script;
  onClose(): void;
}

export function RunDialog({ sessionId, script: { name, path }, onClose }: RunDialogProps) {
  const t = useStrings();
  const online = useOnline();
  const query = useQuery(
    useCallback(() => call("script.review", { sessionId, path }), [sessionId, path]),
  );
  const [line, setLine] = useState("");
  const [detach, setDetach] = useState(false);
  const args = splitWords(line);
  const toReview = Boolean(query.value?.sources.length);

  async function run({ digest }: Review) {
    const reviewed = toReview ? digest : null;
    try {
      await call("script.run", { sessionId, path, args: args ?? [], detach, reviewed });
    } catch (error) {
      // It has changed since it was shown.
      if (hasCode(error, "conflict")) query.reload();
      throw error;
    }
    onClose();
  }

  return (
    <Dialog title={t.runNamed(name)} wide={toReview} onClose={onClose}>
      <Answered query={query}>
        {(review) => (
          <Form
            submitLabel={toReview ? t.runReviewed : t.run}
            disabled={!online || args === null || query.loading}
            onSubmit={() => run(review)}
            onCancel={onClose}
          >
            {toReview && <Sources review={review} />}
            <TextField
              label={t.args}
              hint={t.argsHint}
              error={args === null ? t.openQuote : null}
              autoFocus={!toReview}
              {...VERBATIM}
              value={line}
              onChange={(event) => setLine(event.target.value)}
            />
            <Checkbox label={t.detach} hint={t.detachHint} checked={detach} onChange={setDetach} />
          </Form>
        )}
      </Answered>
    </Dialog>
  );
}

function Sources({ review }: { review: Review }) {
  const t = useStrings();
  return (
    <div className={styles.sources}>
      <Notice tone="attention" icon={<ShieldAlert />}>
        {t.review}
      </Notice>
      {review.sources.map(({ path, text }) => (
        <CodeBlock
          key={path}
          language="python"
          caption={path}
          code={revealInvisible(text.replaceAll("\r\n", "\n"))}
        />
      ))}
    </div>
  );
}
