import { Plug } from "lucide-react";
import { ActionButton } from "../../components/ActionButton";
import { Notice } from "../../components/Notice";
import { defineStrings } from "../../i18n";
import { call, useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./Composer.module.css";
import { DescendantAsks } from "./DescendantAsks";

const useStrings = defineStrings(
  {
    outside: "This session stands for a script or a program outside Covey. It takes no messages.",
    stopOutside: "Stop",
    resumeOutside: "Resume",
  },
  {
    outside: "此会话代表一个脚本或 Covey 之外的程序，不接收消息。",
    stopOutside: "停止",
    resumeOutside: "继续",
  },
);

/** In the composer's place, for a session that has no agent to talk to. */
export default function OutsideAgentFooter({ session }: { session: Session }) {
  const t = useStrings();
  const atWork = useStore(session, ({ summary }) => summary?.status !== "idle");
  const stopped = useStore(session, ({ summary }) => summary?.stopped);
  const method = atWork ? "session.cancel" : "session.resume";
  const action = (atWork || stopped) && (
    <ActionButton size="small" action={() => call(method, { sessionId: session.id })}>
      {atWork ? t.stopOutside : t.resumeOutside}
    </ActionButton>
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
