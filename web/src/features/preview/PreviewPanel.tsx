import { AppWindow, ExternalLink, Globe, RotateCw } from "lucide-react";
import { type FormEvent, useCallback, useEffect, useState } from "react";
import { Answered } from "../../components/Answered";
import { IconButton } from "../../components/Button";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { TextField, VERBATIM } from "../../components/Field";
import { Menu, MenuItem } from "../../components/Menu";
import { Loading } from "../../components/Spinner";
import { showError } from "../../components/Toast";
import { usePolling, useQuery } from "../../components/useQuery";
import { call, useOnline } from "../../state";
import { useKept } from "../../state/kept";
import { type Address, entranceTo, parseAddress, spellAddress } from "./address";
import styles from "./preview.module.css";
import { useStrings } from "./strings";

const ASK_EVERY_MS = 2_000;

/** A page may do all that it could in a tab, but not lead Covey's own tab elsewhere. */
const ALLOWED =
  "allow-downloads allow-forms allow-modals allow-pointer-lock allow-popups allow-same-origin allow-scripts";

export default function PreviewPanel({ session: { id: sessionId } }: PanelProps) {
  const t = useStrings();
  const online = useOnline();
  const ports = usePorts(sessionId);
  const [address, setAddress] = useKept<Address | null>(`preview.${sessionId}`, null);
  const [typed, setTyped] = useState<string | null>(null);
  const [error, setError] = useState<string | null>(null);
  const [loads, setLoads] = useState(0);

  // The first server is kept as the choice, so that the page stays while that server restarts.
  const firstPort = ports?.[0];
  useEffect(() => {
    if (!address && firstPort) setAddress({ port: firstPort, path: "/" });
  });

  function go(to: Address) {
    setAddress(to);
    setTyped(null);
    setError(null);
    setLoads(loads + 1);
  }

  function submit(event: FormEvent) {
    event.preventDefault();
    const parsed = typed === null ? address : parseAddress(typed);
    if (parsed) go(parsed);
    else setError(t.badAddress);
  }

  return (
    <div className={styles.panel}>
      <form className={styles.bar} onSubmit={submit}>
        {ports?.some((port) => port !== address?.port) && (
          <Menu align="start" trigger={<IconButton label={t.servers} icon={<Globe />} />}>
            {ports.map((port) => (
              <MenuItem key={port} icon={<AppWindow />} onSelect={() => go({ port, path: "/" })}>
                localhost:{port}
              </MenuItem>
            ))}
          </Menu>
        )}
        <TextField
          {...VERBATIM}
          className={styles.address}
          label={t.address}
          hideLabel
          placeholder="localhost:3000"
          enterKeyHint="go"
          value={typed ?? (address ? spellAddress(address) : "")}
          error={error}
          onChange={({ target }) => setTyped(target.value)}
        />
        <IconButton type="submit" label={t.reload} icon={<RotateCw />} disabled={!online} />
        <IconButton
          label={t.newTab}
          icon={<ExternalLink />}
          disabled={!address || !online}
          onClick={() => address && openInTab(sessionId, address, t.needsName).catch(showError)}
        />
      </form>
      {address && online && (
        <Frame key={`${loads} ${spellAddress(address)}`} sessionId={sessionId} {...address} />
      )}
      {(!online || (!address && !ports)) && <Loading />}
      {online && !address && ports && (
        <EmptyState icon={<AppWindow />} title={t.none} text={t.howToStart} />
      )}
    </div>
  );
}

/** It is mounted anew when the host comes back, since a preview ends with its host. */
function Frame({ sessionId, port, path }: Address & { sessionId: string }) {
  const t = useStrings();
  const query = useQuery(
    useCallback(() => entranceTo(sessionId, { port, path }), [sessionId, port, path]),
  );
  return (
    <Answered query={query}>
      {(url) =>
        url ? (
          <iframe className={styles.frame} title={t.page} src={url} sandbox={ALLOWED} />
        ) : (
          <EmptyState icon={<Globe />} title={t.noAddress} text={t.needsName} />
        )
      }
    </Answered>
  );
}

/** The tab is opened first, since a browser allows that only during the click. */
async function openInTab(sessionId: string, address: Address, withoutUrl: string): Promise<void> {
  const tab = window.open();
  if (!tab) return;
  tab.opener = null;
  try {
    const url = await entranceTo(sessionId, address);
    if (!url) throw new Error(withoutUrl);
    tab.location.replace(url);
  } catch (error) {
    tab.close();
    throw error;
  }
}

/** A port opens with no event, so this keeps asking. */
function usePorts(sessionId: string): number[] | undefined {
  const query = useQuery(useCallback(() => call("preview.list", { sessionId }), [sessionId]));
  usePolling(query, ASK_EVERY_MS);
  return query.error ? [] : query.value?.ports;
}
