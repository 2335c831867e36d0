import { useEffect, useState } from "react";
import type { FoundHistories } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useQuery } from "../../components/useQuery";
import { call, useOnline, useStore } from "../../state";
import { batch, importEach } from "./batch";
import { HistoryRow } from "./HistoryRow";
import { Progress } from "./Progress";
import { useStrings } from "./strings";

const PAGE_ROWS = 50;

export const importSection = { useTitle: () => useStrings().title, Body: ImportSection };

const listHistories = () => call("import.list", {});

function ImportSection() {
  const t = useStrings();
  const query = useQuery(listHistories);
  const isRunning = useStore(batch, ({ phase }) => phase !== "idle");
  const disabled = !useOnline() || isRunning || query.loading;
  const due = query.value?.histories.filter(({ state }) => state !== "imported") ?? [];

  const { reload } = query;
  useEffect(() => batch.subscribe(() => batch.get().phase === "idle" && reload()), [reload]);

  const action =
    due.length > 0 ? (
      <Button
        variant="primary"
        disabled={disabled}
        onClick={() => importEach(due.map(({ path }) => path))}
      >
        {t.importAll(due.length)}
      </Button>
    ) : (
      <Button disabled={disabled} onClick={reload}>
        {t.lookAgain}
      </Button>
    );
  return (
    <>
      <Intro action={action}>{t.intro}</Intro>
      <Progress />
      <Answered query={query}>{(found) => <Found found={found} disabled={disabled} />}</Answered>
    </>
  );
}

function Found({ found, disabled }: { found: FoundHistories; disabled: boolean }) {
  const t = useStrings();
  const [shown, setShown] = useState(PAGE_ROWS);
  const { histories, searched, runByCovey, problems } = found;
  return (
    <>
      {problems.map((problem) => (
        <Notice key={problem} tone="danger">
          {problem}
        </Notice>
      ))}
      <Rows>
        {histories.length === 0 && (
          <Row title={t.nothing} detail={t.searched(searched.join(", "))} />
        )}
        {histories.slice(0, shown).map((history) => (
          <HistoryRow key={history.path} history={history} disabled={disabled} />
        ))}
      </Rows>
      {histories.length > shown && (
        <Button onClick={() => setShown(shown + PAGE_ROWS)}>
          {t.showMore(histories.length - shown)}
        </Button>
      )}
      {runByCovey > 0 && <Intro>{t.runByCovey(runByCovey)}</Intro>}
    </>
  );
}
