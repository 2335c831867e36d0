import { KeyRound, Plug, Unplug } from "lucide-react";
import { Button } from "../../components/Button";
import { Spinner } from "../../components/Spinner";
import { defineStrings } from "../../i18n";
import { useStore } from "../../state";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import styles from "./McpChip.module.css";

const useStrings = defineStrings(
  {
    mounts: {
      failed: (count: number) => `MCP servers: ${count} failed`,
      needs_auth: (count: number) => `MCP servers: ${count} waiting for a login`,
      starting: (count: number) => `MCP servers: ${count} starting`,
      ready: (count: number) => `MCP servers: ${count} ready`,
    },
  },
  {
    mounts: {
      failed: (count) => `MCP 服务器：${count} 个失败`,
      needs_auth: (count) => `MCP 服务器：${count} 个等待登录`,
      starting: (count) => `MCP 服务器：${count} 个正在启动`,
      ready: (count) => `MCP 服务器：${count} 个就绪`,
    },
  },
);

const WORST_FIRST = ["failed", "needs_auth", "starting", "ready"] as const;
const ICONS = {
  failed: <Unplug />,
  needs_auth: <KeyRound />,
  starting: <Spinner decorative />,
  ready: <Plug />,
};

/** Counts the session's servers that are in the worst state. */
export function McpChip({ session }: { session: Session }) {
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
