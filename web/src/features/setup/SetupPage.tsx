import { Bot, FlaskConical, KeyRound, Server } from "lucide-react";
import { type ReactNode, useCallback, useId, useState } from "react";
import type { ProviderInfo } from "../../api/types";
import { Answered } from "../../components/Answered";
import { classes } from "../../components/classes";
import { Select } from "../../components/Field";
import { Page } from "../../components/Page";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { AgentList, chosenAgent } from "../agents";
import { ConnectForm, type Connection, isSetUp, listProviders } from "../providers";
import { DemoOffer } from "./DemoOffer";
import { ModelDialog } from "./ModelDialog";
import styles from "./SetupPage.module.css";
import { useStrings } from "./strings";

/** No provider can have this name. */
const ANOTHER = "";

async function survey(cwd: string) {
  const [providers, { agents }] = await Promise.all([listProviders(), call("agent.list", { cwd })]);
  return { providers, hasAgent: agents.some((agent) => agent.installed || agent.productFound) };
}

/** What stands in for the new-session page until there is a model, or another agent is chosen. */
export function SetupPage({ cwd, onDone }: { cwd: string; onDone(): void }) {
  const t = useStrings();
  const found = useQuery(useCallback(() => survey(cwd), [cwd]));
  const [connection, setConnection] = useState<Connection | null>(null);
  const agents = (
    <Way wide icon={<Bot />} title={t.agentTitle}>
      <AgentList cwd={cwd} onUse={(agent) => chosenAgent.set(agent)} />
    </Way>
  );
  return (
    <Page title={t.title}>
      <div className={styles.intro}>
        <h2>{t.heading}</h2>
        <p>{t.lead}</p>
      </div>
      <Answered query={found}>
        {({ providers, hasAgent }) => (
          <div className={styles.ways}>
            {hasAgent && agents}
            <Way icon={<KeyRound />} title={t.keyTitle}>
              <Connect
                label={t.provider}
                among={providers.filter((one) => !one.local)}
                onConnected={setConnection}
              />
            </Way>
            <Way icon={<Server />} title={t.localTitle}>
              <Connect
                label={t.server}
                among={providers.filter((one) => one.local)}
                onConnected={setConnection}
              />
            </Way>
            <Way wide icon={<FlaskConical />} title={t.demoTitle}>
              <DemoOffer />
            </Way>
            {!hasAgent && agents}
          </div>
        )}
      </Answered>
      {connection && (
        <ModelDialog
          connection={connection}
          onChosen={onDone}
          onClose={() => setConnection(null)}
        />
      )}
    </Page>
  );
}

interface WayProps {
  icon: ReactNode;
  title: string;
  wide?: boolean;
  children: ReactNode;
}

function Way({ icon, title, wide, children }: WayProps) {
  const id = useId();
  return (
    <section className={classes(styles.way, wide && styles.wide)} aria-labelledby={id}>
      <h3 id={id}>
        {icon}
        {title}
      </h3>
      {children}
    </section>
  );
}

interface ConnectProps {
  label: string;
  among: ProviderInfo[];
  onConnected(connection: Connection): void;
}

function Connect({ label, among, onConnected }: ConnectProps) {
  const t = useStrings();
  const likeliest = among.find(isSetUp) ?? among[0];
  const [name, setName] = useState(likeliest?.name ?? ANOTHER);
  const options = among.map((provider) => ({ value: provider.name, label: provider.title }));
  return (
    <>
      <Select
        label={label}
        value={name}
        options={[...options, { value: ANOTHER, label: t.another }]}
        onChange={setName}
      />
      {/* A new form for each, so that one provider's key is never sent to another. */}
      <ConnectForm
        key={name}
        brief
        provider={among.find((provider) => provider.name === name) ?? null}
        onConnected={onConnected}
      />
    </>
  );
}
