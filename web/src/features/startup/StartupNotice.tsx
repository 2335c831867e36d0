import { Bot, Plug } from "lucide-react";
import type { ReactNode } from "react";
import { Button, LinkButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useHasLasted } from "../../components/useHasLasted";
import { useStore } from "../../state";
import { openPanel } from "../../state/panel";
import { hrefOf } from "../../state/router";
import type { Session } from "../../state/session";
import styles from "../../styles/column.module.css";
import { NATIVE_AGENT, titleOf } from "../agents";
import { useStrings } from "./strings";

/** The stage that a session's start is at. The conversation shows a failure's cause, and Retry. */
export function StartupNotice({ session }: { session: Session }) {
  const t = useStrings();
  const summary = useStore(session, (snapshot) => snapshot.summary);
  const stage = summary?.startup.stage;
  const noticeable = useHasLasted(stage === "agent" || stage === "mounts");
  if (!summary) return null;
  const { error } = summary.startup;
  if (!error && !noticeable) return null;
  const agent = titleOf(summary.agent);

  if (stage === "agent") {
    const settings = (
      <LinkButton size="small" href={hrefOf({ page: "settings", section: "agents" })}>
        {t.details}
      </LinkButton>
    );
    return (
      <Line icon={<Bot />} action={error && settings}>
        {error ? t.agentFailed(agent) : t.startingAgent(agent)}
      </Line>
    );
  }
  const servers = (
    <Button size="small" onClick={() => openPanel.set({ name: "mcp" })}>
      {t.details}
    </Button>
  );
  const waiting = summary.agent === NATIVE_AGENT ? t.startingMounts : t.linking(agent);
  return (
    <Line icon={<Plug />} action={servers}>
      {error ? t.mountsFailed : waiting}
    </Line>
  );
}

function Line(props: { icon: ReactNode; action: ReactNode; children: ReactNode }) {
  return (
    <div className={styles.column}>
      <Notice {...props} />
    </div>
  );
}
