import { AppWindow, ExternalLink, Globe } from "lucide-react";
import { Button } from "../../components/Button";
import { Menu, MenuItem } from "../../components/Menu";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { useServers, useWatchServers } from "./servers";
import { useStrings } from "./strings";

/** Shows only while a sandboxed command in the session's folder listens on a port. */
export function ServersChip({ session }: { session: Session }) {
  const t = useStrings();
  useWatchServers(session);
  const servers = useServers(session);
  if (servers.length === 0) return null;
  const label = t.servers(servers.length);
  return (
    <Menu
      trigger={
        <Button variant="ghost" size="small" icon={<Globe />} aria-label={label} title={label}>
          {servers.length}
        </Button>
      }
    >
      {servers.map(({ port, publicPort }) => (
        <MenuItem
          key={publicPort}
          icon={<ExternalLink />}
          onSelect={() => window.open(`http://localhost:${publicPort}/`, "_blank", "noreferrer")}
        >
          localhost:{publicPort} {port !== publicPort && t.moved(port)}
        </MenuItem>
      ))}
      <MenuItem icon={<AppWindow />} onSelect={() => openPanel.set({ name: "preview" })}>
        {t.preview}
      </MenuItem>
    </Menu>
  );
}
