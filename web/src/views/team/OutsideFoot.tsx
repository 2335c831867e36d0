import { Plug } from "lucide-react";
import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useAction } from "../../components/useAction";
import { call, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import { DescendantAsks } from "../asks/DescendantAsks";
import styles from "../composer/Composer.module.css";
import { useStrings } from "./strings";

/** In the composer's place, for a session that has no agent to talk to. */
export default function OutsideFoot({ session }: { session: Session }) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const atWork = useStore(session, ({ summary }) => summary?.status !== "idle");
  const stopped = useStore(session, ({ summary }) => summary?.stopped);
  const method = atWork ? "session.cancel" : "session.resume";
  const action = (atWork || stopped) && (
    <Button
      size="small"
      busy={busy}
      disabled={!online}
      onClick={() => run(() => call(method, { sessionId: session.id }))}
    >
      {atWork ? t.stopOutside : t.resumeOutside}
    </Button>
  );
  return (
    <div className={styles.composer}>
      <div className={styles.asks}>
        <DescendantAsks sessionId={session.id} />
      </div>
      <Notice icon={<Plug />} action={action}>
        {t.outside}
      </Notice>
    </div>
  );
}
