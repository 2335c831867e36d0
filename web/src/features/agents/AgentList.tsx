import { RotateCw } from "lucide-react";
import { useCallback, useState } from "react";
import type { AgentInfo } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Badge } from "../../components/Badge";
import { Button } from "../../components/Button";
import { Card, Detail, Stack, Toolbar } from "../../components/Cards";
import { Notice } from "../../components/Notice";
import { Output } from "../../components/Output";
import { useQuery } from "../../components/useQuery";
import { call, useOnline } from "../../state";
import { useStrings } from "./strings";
import { useLoginText } from "./useLoginText";

interface AgentListProps {
  cwd?: string;
  onUse(agent: string): void;
}

/** The agents on the host's machine, and how to add the missing. Only a check starts them. */
export function AgentList({ cwd, onUse }: AgentListProps) {
  const t = useStrings();
  const online = useOnline();
  const [check, setCheck] = useState(false);
  const query = useQuery(useCallback(() => call("agent.list", { cwd, check }), [cwd, check]));
  return (
    <Stack>
      <Toolbar text={t.intro}>
        <Button
          size="small"
          icon={<RotateCw />}
          busy={check && query.loading}
          disabled={!online}
          onClick={() => (check ? query.reload() : setCheck(true))}
        >
          {t.check}
        </Button>
      </Toolbar>
      <Answered query={query}>
        {({ agents }) =>
          agents
            .toSorted(installedFirst)
            .map((agent) => (
              <AgentCard key={agent.name} agent={agent} onUse={() => onUse(agent.name)} />
            ))
        }
      </Answered>
    </Stack>
  );
}

function installedFirst(a: AgentInfo, b: AgentInfo): number {
  return Number(b.installed) - Number(a.installed);
}

function AgentCard({ agent, onUse }: { agent: AgentInfo; onUse(): void }) {
  const t = useStrings();
  const loginText = useLoginText();
  const { title, installed, productFound, version, error } = agent;
  if (!installed) {
    const badge = productFound ? (
      <Badge tone="attention">{t.needsAdapter}</Badge>
    ) : (
      <Badge>{t.notFound}</Badge>
    );
    return (
      <Card title={title} badge={badge}>
        <HowToInstall agent={agent} />
      </Card>
    );
  }
  return (
    <Card
      title={title}
      badge={<Badge tone={error ? "danger" : "success"}>{error ? t.failed : t.installed}</Badge>}
      controls={
        <Button size="small" variant={error ? "secondary" : "primary"} onClick={onUse}>
          {t.use(title)}
        </Button>
      }
    >
      <Detail>
        {[loginText(agent), version && t.version(version)].filter(Boolean).join(" · ")}
      </Detail>
      {error && <Notice tone="danger">{error}</Notice>}
    </Card>
  );
}

function HowToInstall({ agent: { install, command, productFound } }: { agent: AgentInfo }) {
  const t = useStrings();
  if (!install) return <Detail>{t.noProgram(command[0] ?? "")}</Detail>;
  return (
    <>
      <Detail>{productFound ? t.addAdapter : t.addAdapterAndSignIn}</Detail>
      <Output text={install} />
    </>
  );
}
