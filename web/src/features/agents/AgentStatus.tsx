import { useCallback } from "react";
import { LinkButton } from "../../components/Button";
import { Detail } from "../../components/Cards";
import { Notice } from "../../components/Notice";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { hrefOf } from "../../state/router";
import { titleOf } from "./names";
import { useStrings } from "./strings";
import { useLoginText } from "./useLoginText";

/** Before a session of another agent is started: who will pay, or that the agent is missing. */
export function AgentStatus({ agent, cwd }: { agent: string; cwd: string }) {
  const t = useStrings();
  const loginText = useLoginText();
  const { value } = useQuery(useCallback(() => call("agent.list", { cwd }), [cwd]));
  if (!value) return null;
  const info = value.agents.find(({ name }) => name === agent);
  if (info?.installed) return <Detail>{`${info.title} · ${loginText(info)}`}</Detail>;
  const settings = (
    <LinkButton size="small" href={hrefOf({ page: "settings", section: "agents" })}>
      {t.setUp}
    </LinkButton>
  );
  return (
    <Notice tone="attention" action={settings}>
      {t.missing(titleOf(agent))}
    </Notice>
  );
}
