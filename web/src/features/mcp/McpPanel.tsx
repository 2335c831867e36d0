import { useCallback, useMemo } from "react";
import type { Mount } from "../../api/types";
import { Answered } from "../../components/Answered";
import { LinkButton } from "../../components/Button";
import { Card, Detail, Stack, Toolbar } from "../../components/Cards";
import type { PanelProps } from "../../components/definePanel";
import { useOnChange } from "../../components/useOnChange";
import { useQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import { hrefOf } from "../../state/router";
import { Cause, ReloadAll, ReloadOne, StateBadge } from "./mountParts";
import { ServerList } from "./ServerList";
import { useStrings } from "./strings";
import type { Where } from "./where";

/** The mount through which another agent reaches Covey's tools. */
const LINK = "covey";

export default function McpPanel({ session }: PanelProps) {
  const t = useStrings();
  const where = useMemo(() => ({ sessionId: session.id }), [session]);
  const query = useQuery(useCallback(() => call("mcp.list", where), [where]));
  const mounts = useStore(session, ({ summary }) => summary?.mounts);
  const status = useStore(session, ({ summary }) => summary?.status);
  const link = mounts?.find(({ server }) => server === LINK);
  // A turn starts closed servers, and its calls can change their tools.
  useOnChange(JSON.stringify([mounts, status]), query.reload);
  return (
    <Stack>
      <Toolbar text={t.panelIntro}>
        <LinkButton size="small" href={hrefOf({ page: "settings", section: "mcp" })}>
          {t.manage}
        </LinkButton>
        <ReloadAll where={where} onDone={query.reload} />
      </Toolbar>
      {link && <LinkCard where={where} mount={link} onChanged={query.reload} />}
      <Answered query={query}>
        {(listed) => <ServerList where={where} listed={listed} onChanged={query.reload} />}
      </Answered>
    </Stack>
  );
}

function LinkCard({ where, mount, onChanged }: { where: Where; mount: Mount; onChanged(): void }) {
  const t = useStrings();
  return (
    <Card
      title={LINK}
      badge={<StateBadge mount={mount} />}
      controls={<ReloadOne where={where} server={LINK} onDone={onChanged} />}
    >
      <Detail>{t.link}</Detail>
      <Cause mount={mount} />
    </Card>
  );
}
