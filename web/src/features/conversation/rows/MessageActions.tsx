import { ScanSearch } from "lucide-react";
import { use } from "react";
import { IconButton } from "../../../components/Button";
import { CopyButton } from "../../../components/CopyButton";
import { RelativeTime } from "../../../components/RelativeTime";
import { openPanel } from "../../../state/panel";
import type { ProseRow, UserRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { BranchActions } from "../../branches";
import { BeforeFirstPaint } from "../firstPaint";
import { useStrings } from "../strings";
import styles from "./rows.module.css";

/** The bar under a person's message or a finished reply. An action is one more child. */
export function MessageActions({ session, row }: RowProps<UserRow | ProseRow>) {
  const t = useStrings();
  // Its tooltips and menu cost more to mount than the message, which should not wait for them.
  if (use(BeforeFirstPaint)) return <div className={styles.actions} />;
  return (
    <div className={styles.actions}>
      <CopyButton text={textOf(row)} label={t.copyMessage} />
      {row.kind !== "user" && <InspectButton entry={row.seq} />}
      <BranchActions session={session} row={row} />
      <RelativeTime className={styles.time} time={row.time} />
    </div>
  );
}

function InspectButton({ entry }: { entry: number }) {
  const t = useStrings();
  return (
    <IconButton
      size="small"
      label={t.inspect}
      icon={<ScanSearch />}
      onClick={() => openPanel.set({ name: "inspector", entry })}
    />
  );
}

function textOf(row: UserRow | ProseRow): string {
  if (row.kind === "user") return row.data.text;
  return row.message.blocks
    .flatMap((block) => (block.kind === "text" ? block.text : []))
    .join("\n\n");
}
