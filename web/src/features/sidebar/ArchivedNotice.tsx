import { Archive } from "lucide-react";
import { ActionButton } from "../../components/ActionButton";
import { Notice } from "../../components/Notice";
import { call, host, useStore } from "../../state";
import { lineageOf } from "../../state/summary";
import styles from "../../styles/column.module.css";
import { useStrings } from "./strings";

/** Shows on a session that is in the archive, by itself or along with an ancestor. */
export function ArchivedNotice({ sessionId }: { sessionId: string }) {
  const t = useStrings();

  const archivedId = useStore(
    host.list,
    ({ byId }) => lineageOf(sessionId, byId).find(({ archived }) => archived)?.sessionId,
  );
  if (!archivedId) return null;
  const unarchive = (
    <ActionButton
      size="small"
      action={() => call("session.update", { sessionId: archivedId, archived: false })}
    >
      {t.unarchive}
    </ActionButton>
  );
  return (
    <div className={styles.column}>
      <Notice icon={<Archive />} action={unarchive}>
        {t.isArchived}
      </Notice>
    </div>
  );
}
