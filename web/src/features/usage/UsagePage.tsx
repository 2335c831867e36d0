import { ChartColumn } from "lucide-react";
import { useCallback, useState } from "react";
import type { UsageReport, UsageRow } from "../../api/types";
import { Answered } from "../../components/Answered";
import { EmptyState } from "../../components/EmptyState";
import { optionsOf, Select } from "../../components/Field";
import { formatTokens } from "../../components/format";
import { Notice } from "../../components/Notice";
import { Page } from "../../components/Page";
import { shortPath } from "../../components/paths";
import { useOnChange } from "../../components/useOnChange";
import { useQuery } from "../../components/useQuery";
import { call, host, useStore, useUserHome } from "../../state";
import { Budget } from "./Budget";
import { DayChart, Ranking } from "./Charts";
import { daysAgo, everyDay } from "./days";
import { type MeasureName, useMeasures } from "./measures";
import { usePageStrings } from "./pageStrings";
import styles from "./UsagePage.module.css";

interface Reports {
  since: string;
  days: UsageReport;
  folders: UsageReport;
  models: UsageReport;
}

async function fetchReports(dayCount: number): Promise<Reports> {
  const since = daysAgo(dayCount - 1);
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const [days, folders, models] = await Promise.all([
    call("usage.get", { by: "day", since, timezone }),
    call("usage.get", { by: "folder", since, timezone }),
    call("usage.get", { by: "model", since, timezone }),
  ]);
  return { since, days, folders, models };
}

export default function UsagePage() {
  const t = usePageStrings();
  const [period, setPeriod] = useState<keyof typeof t.periods>("7");
  const query = useQuery(useCallback(() => fetchReports(Number(period)), [period]));
  const working = useStore(
    host.list,
    ({ sessions }) => sessions.filter(({ status }) => status !== "idle").length,
  );
  useOnChange(working, query.reload);
  const periods = (
    <Select
      label={t.period}
      hideLabel
      value={period}
      options={optionsOf(t.periods)}
      onChange={setPeriod}
    />
  );
  return (
    <Page title={t.title} actions={periods}>
      <Answered query={query}>
        {(reports) => (
          <>
            {reports.days.rows.length > 0 ? (
              <Overview {...reports} />
            ) : (
              <EmptyState icon={<ChartColumn />} title={t.nothing} text={t.nothingText} />
            )}
            <Budget budget={reports.days.dailyBudget} onChange={query.reload} />
          </>
        )}
      </Answered>
    </Page>
  );
}

function Overview({ since, days, folders, models }: Reports) {
  const t = usePageStrings();
  const measures = useMeasures();
  const home = useUserHome();
  const { total } = days;
  const [chosen, setChosen] = useState<MeasureName>(total.usage.cost ? "cost" : "tokens");
  const measure = measures[chosen];
  const named = (row: UsageRow) => ({ ...row, name: shortPath(row.name, home) || t.unknown });
  const dayRows = everyDay(days.rows, since, daysAgo(0));
  return (
    <>
      <div className={styles.totals}>
        {optionsOf(t.measures).map(({ value, label }) => (
          <button
            key={value}
            type="button"
            aria-pressed={value === chosen}
            onClick={() => setChosen(value)}
          >
            {label} <strong>{measures[value].text(total)}</strong>
          </button>
        ))}
      </div>
      {total.unpricedTokens > 0 && (
        <Notice>{t.unpriced(formatTokens(total.unpricedTokens))}</Notice>
      )}
      {dayRows.length > 1 && <DayChart title={t.byDay} rows={dayRows} measure={measure} />}
      <div className={styles.rankings}>
        <Ranking title={t.byFolder} rows={folders.rows.map(named)} measure={measure} />
        <Ranking title={t.byModel} rows={models.rows.map(named)} measure={measure} />
      </div>
    </>
  );
}
