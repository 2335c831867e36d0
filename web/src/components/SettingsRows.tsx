/** The parts of which every section of the settings is made. */
import type { ReactNode } from "react";
import styles from "./SettingsRows.module.css";

export function Intro({ action, children }: { action?: ReactNode; children: ReactNode }) {
  return (
    <div className={styles.intro}>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Rows({ children }: { children: ReactNode }) {
  return <ul className={styles.rows}>{children}</ul>;
}

interface RowProps {
  title: ReactNode;
  detail?: ReactNode;
  /** Its controls. */
  children?: ReactNode;
}

export function Row({ title, detail, children }: RowProps) {
  return (
    <li className={styles.row}>
      <div className={styles.text}>
        <div className={styles.title}>{title}</div>
        {detail && <div className={styles.detail}>{detail}</div>}
      </div>
      {children && <div className={styles.controls}>{children}</div>}
    </li>
  );
}
