import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { classes } from "./classes";
import styles from "./Fold.module.css";

export interface FoldProps {
  icon: ReactNode;
  title: string;
  /** Cut to fit the line. */
  subject?: ReactNode;
  /** At the end of the line. */
  facts?: ReactNode;
  /** After the title. It lies over the line, since a button cannot hold a link. */
  link?: ReactNode;
  tone?: "danger" | "attention";
  open: boolean;
  onToggle(): void;
  /** Rendered only while it is open. */
  children: ReactNode;
}

/** One line that opens to more. */
export function Fold({
  icon,
  title,
  subject,
  facts,
  link,
  tone,
  open,
  onToggle,
  children,
}: FoldProps) {
  return (
    <div>
      <div className={classes(styles.head, link !== undefined && styles.linked)}>
        <button
          type="button"
          className={classes(styles.line, tone && styles[tone])}
          aria-expanded={open}
          onClick={onToggle}
        >
          <span className={styles.icon}>{icon}</span>
          <span className={styles.title}>{title}</span>
          <span className={styles.subject}>{subject}</span>
          <span className={styles.facts}>{facts}</span>
          <ChevronRight className={styles.chevron} />
        </button>
        {link !== undefined && <span className={styles.link}>{link}</span>}
      </div>
      {open && <div className={styles.body}>{children}</div>}
    </div>
  );
}
