import { RotateCw } from "lucide-react";
import type { Mount } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useAction } from "../../components/useAction";
import { call, useOnline } from "../../state";
import { useStrings } from "./strings";
import type { Where } from "./where";

const TONES = {
  starting: "accent",
  ready: "success",
  failed: "danger",
  needs_auth: "attention",
  disabled: "neutral",
} as const;

export function StateBadge({ mount }: { mount: Mount | null }) {
  const t = useStrings();
  if (!mount) return <Badge>{t.notStarted}</Badge>;
  return <Badge tone={TONES[mount.state]}>{t.states[mount.state]}</Badge>;
}

export function Cause({ mount }: { mount: Mount }) {
  const t = useStrings();
  if (mount.state !== "failed") return null;
  return (
    <Notice tone="danger">
      {mount.error}
      {mount.retryable === false && ` ${t.notRetryable}`}
    </Notice>
  );
}

interface ReloadProps {
  where: Where;
  onDone(): void;
}

export function ReloadAll({ where, onDone }: ReloadProps) {
  const t = useStrings();
  const { busy, run } = useAction();
  return (
    <Button
      size="small"
      icon={<RotateCw />}
      busy={busy}
      disabled={!useOnline()}
      onClick={() => run(() => call("mcp.reload", where).finally(onDone))}
    >
      {t.reloadAll}
    </Button>
  );
}

export function ReloadOne({ where, server, onDone }: ReloadProps & { server: string }) {
  const t = useStrings();
  const { busy, run } = useAction();
  return (
    <IconButton
      size="small"
      label={t.reload(server)}
      icon={<RotateCw />}
      busy={busy}
      disabled={!useOnline()}
      onClick={() => run(() => call("mcp.reload", { ...where, server }).finally(onDone))}
    />
  );
}
