import { CalendarClock, Plus } from "lucide-react";
import { useState } from "react";
import type { Schedule } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { EmptyState } from "../../components/EmptyState";
import { Page } from "../../components/Page";
import { usePolling, useQuery } from "../../components/useQuery";

import { call, useOnline } from "../../state";
import { ScheduleCard } from "./ScheduleCard";
import { ScheduleDialog } from "./ScheduleDialog";
import { useStrings } from "./strings";

/** The stream does not carry schedules, and they change with the clock alone. */
const REFRESH_MS = 2_000;

const listSchedules = () => call("schedule.list", {});

export default function SchedulesPage() {
  const t = useStrings();
  const offline = !useOnline();
  const query = useQuery(listSchedules);
  usePolling(query, REFRESH_MS);
  const [editing, setEditing] = useState<Schedule | "new" | null>(null);
  const add = (
    <Button icon={<Plus />} disabled={offline} onClick={() => setEditing("new")}>
      {t.add}
    </Button>
  );
  return (
    <Page title={t.title} actions={add}>
      <Answered query={query}>
        {({ schedules }) =>
          schedules.length === 0 ? (
            <EmptyState icon={<CalendarClock />} title={t.none} text={t.noneText} />
          ) : (
            schedules.map((schedule) => (
              <ScheduleCard
                key={schedule.scheduleId}
                schedule={schedule}
                disabled={offline}
                onEdit={() => setEditing(schedule)}
                onChanged={query.reload}
              />
            ))
          )
        }
      </Answered>
      {editing && (
        <ScheduleDialog
          original={editing === "new" ? null : editing}
          onClose={() => {
            setEditing(null);
            query.reload();
          }}
        />
      )}
    </Page>
  );
}
