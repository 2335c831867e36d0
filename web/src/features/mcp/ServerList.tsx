import { Plug } from "lucide-react";
import type { ReactNode } from "react";
import type { McpServers } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Card, Detail, Place } from "../../components/Cards";
import { EmptyState } from "../../components/EmptyState";
import { Notice } from "../../components/Notice";
import { showError } from "../../components/Toast";
import { TrustNotice } from "../../components/TrustNotice";
import { call } from "../../state";
import type { Listed } from "./entries";
import { ServerCard } from "./ServerCard";
import { useStrings } from "./strings";
import type { Where } from "./where";

interface ServerListProps {
  where: Where;
  listed: McpServers;
  onChanged(): void;
  /** More controls for an entry of a file, whether it was accepted or not. */
  entryControls?(entry: Listed, file: string): ReactNode;
}

export function ServerList({ where, listed, onChanged, entryControls }: ServerListProps) {
  const t = useStrings();
  const { servers, rejected, untrusted, toTrust } = listed;
  const controlsOf = ({
    server,
    file,
    target,
  }: {
    server: string | null;
    file: string | null;
    target?: string;
  }) => server !== null && file !== null && entryControls?.({ server, target }, file);
  const connect = () => call("mcp.list", { ...where, connect: true }).then(onChanged);

  function trusted() {
    onChanged();
    connect().catch(showError);
  }

  if (servers.length + rejected.length + untrusted.length === 0) {
    return <EmptyState icon={<Plug />} title={t.none} text={t.noneHint} />;
  }
  return (
    <>
      {toTrust && <TrustNotice path={toTrust} onTrusted={trusted} />}
      {untrusted.map((file) => (
        <Detail key={file}>
          {t.ignored} <Place file={file} />
        </Detail>
      ))}
      {servers.map((server) => (
        <ServerCard
          key={server.server}
          where={where}
          info={server}
          controls={controlsOf(server)}
          connect={connect}
          onChanged={onChanged}
        />
      ))}
      {rejected.map((entry) => (
        <Card
          key={JSON.stringify(entry)}
          title={entry.server ?? t.wholeFile}
          badge={<Badge tone="danger">{t.rejected}</Badge>}
          controls={controlsOf(entry)}
        >
          <Detail>{entry.file ? <Place file={entry.file} /> : t.scopes.session}</Detail>
          <Notice tone="danger">{entry.reason}</Notice>
        </Card>
      ))}
    </>
  );
}
