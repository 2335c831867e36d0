import { ChevronRight, Plus } from "lucide-react";
import { Badge } from "../../components/Badge";
import { LinkButton } from "../../components/Button";
import { hrefOf } from "../../state/router";
import styles from "./lines.module.css";
import { ARCHIVED, type Line, PINNED } from "./outline";
import { useStrings } from "./strings";

interface GroupLineProps {
  line: Line & { kind: "group" };
  onToggle(group: string, open: boolean): void;
}

export function GroupLine({ line: { group, open, asks, name }, onToggle }: GroupLineProps) {
  const t = useStrings();
  const isFolder = group !== PINNED && group !== ARCHIVED;
  return (
    <div className={styles.group}>
      <button
        type="button"
        className={styles.toggle}
        title={isFolder ? group : undefined}
        aria-expanded={open}
        onClick={() => onToggle(group, !open)}
      >
        <ChevronRight />
        <span className={styles.title}>{isFolder ? name : t[group]}</span>
        {!open && asks > 0 && <Badge tone="attention">{asks}</Badge>}
      </button>
      {isFolder && (
        <LinkButton
          className={styles.action}
          variant="ghost"
          size="small"
          href={hrefOf({ page: "welcome", cwd: group })}
          aria-label={t.newSessionIn(name)}
          title={t.newSessionIn(name)}
        >
          <Plus />
        </LinkButton>
      )}
    </div>
  );
}
