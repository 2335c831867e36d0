import { KeyRound, Plug, Unplug } from "lucide-react";
import { Button } from "../../../components/Button";
import { Spinner } from "../../../components/Spinner";
import { useStore } from "../../../state";
import type { Session } from "../../../state/session";
import { openPanel } from "../../session/panel";
import { useStrings } from "../strings";
import styles from "./MountsChip.module.css";

const WORST_FIRST = ["failed", "needs_auth", "starting", "ready"] as const;
const ICONS = {
  failed: <Unplug />,
  needs_auth: <KeyRound />,
  starting: <Spinner decorative />,
  ready: <Plug />,
};

/** Counts the session's servers that are in the worst state. */
export function MountsChip({ session }: { session: Session }) {
  const t = useStrings();
  const mounts = useStore(session, ({ summary }) => summary?.mounts) ?? [];
  const worst = WORST_FIRST.find((state) => mounts.some((mount) => mount.state === state));
  if (!worst) return null;
  const count = mounts.filter(({ state }) => state === worst).length;
  return (
    <Button
      variant="ghost"
      size="small"
      className={styles[worst]}
      icon={ICONS[worst]}
      aria-label={t.mounts[worst](count)}
      title={t.mounts[worst](count)}
      onClick={() => openPanel.set({ name: "mcp" })}
    >
      {count}
    </Button>
  );
}
