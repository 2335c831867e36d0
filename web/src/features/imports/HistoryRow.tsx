import type { FoundHistory } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Button, LinkButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { baseName } from "../../components/paths";
import { RelativeTime } from "../../components/RelativeTime";
import { Row } from "../../components/SettingsRows";
import { useUntitled } from "../../components/strings";
import { useStore } from "../../state";
import { hrefOf } from "../../state/router";
import { titleOf } from "../agents";
import { batch, importEach } from "./batch";
import { useStrings } from "./strings";

export function HistoryRow({ history, disabled }: { history: FoundHistory; disabled: boolean }) {
  const t = useStrings();
  const untitled = useUntitled();
  const { path, source, cwd, updatedAt } = history;
  const error = useStore(batch, ({ errors }) => errors.get(path));
  // While a batch runs, its reports are ahead of the list.
  const justImported = useStore(batch, ({ phase, reports }) =>
    phase === "idle" ? undefined : reports.get(path)?.session?.sessionId,
  );
  const state = justImported ? "imported" : history.state;
  const sessionId = justImported ?? history.sessionId;
  const name = history.title || untitled;
  const action = state === "new" ? t.import : t.update;

  const title = (
    <>
      {name}
      {state === "changed" && <Badge tone="accent">{t.changed}</Badge>}
      {state === "imported" && <Badge tone="success">{t.imported}</Badge>}
    </>
  );
  const detail = (
    <>
      {titleOf(source)} · <span title={cwd}>{baseName(cwd)}</span> ·{" "}
      <RelativeTime time={updatedAt} />
      {error && <Notice tone="danger">{error}</Notice>}
    </>
  );
  return (
    <Row title={title} detail={detail}>
      {sessionId && (
        <LinkButton
          size="small"
          variant="ghost"
          aria-label={t.named(t.open, name)}
          href={hrefOf({ page: "session", sessionId })}
        >
          {t.open}
        </LinkButton>
      )}
      {state !== "imported" && (
        <Button
          size="small"
          aria-label={t.named(action, name)}
          disabled={disabled}
          onClick={() => importEach([path])}
        >
          {action}
        </Button>
      )}
    </Row>
  );
}
