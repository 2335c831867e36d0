import { Archive } from "lucide-react";
import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { showError } from "../../components/Toast";
import { call, host, useOnline, useStore } from "../../state";
import { lineageOf } from "../../state/lineage";
import styles from "../../styles/column.module.css";
import { useStrings } from "./strings";

/** Shows on a session that is in the archive, by itself or along with an ancestor. */
export function ArchivedNotice({ sessionId }: { sessionId: string }) {
  const t = useStrings();
  const online = useOnline();
  const archivedId = useStore(
    host.list,
    ({ byId }) => lineageOf(sessionId, byId).find(({ archived }) => archived)?.sessionId,
  );
  if (!archivedId) return null;
  const unarchive = (
    <Button
      size="small"
      disabled={!online}
      onClick={() =>
        call("session.update", { sessionId: archivedId, archived: false }).catch(showError)
      }
    >
      {t.unarchive}
    </Button>
  );
  return (
    <div className={styles.column}>
      <Notice icon={<Archive />} action={unarchive}>
        {t.isArchived}
      </Notice>
    </div>
  );
}
