import { RotateCw } from "lucide-react";
import type { Mount } from "../../api/types";
import { ActionButton, ActionIconButton } from "../../components/ActionButton";
import { Badge } from "../../components/Badge";
import { Notice } from "../../components/Notice";
import { call } from "../../state";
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
  return (
    <ActionButton
      size="small"
      icon={<RotateCw />}
      action={() => call("mcp.reload", where).finally(onDone)}
    >
      {t.reloadAll}
    </ActionButton>
  );
}

export function ReloadOne({ where, server, onDone }: ReloadProps & { server: string }) {
  const t = useStrings();
  return (
    <ActionIconButton
      size="small"
      label={t.reload(server)}
      icon={<RotateCw />}
      action={() => call("mcp.reload", { ...where, server }).finally(onDone)}
    />
  );
}
