import type { ReactNode } from "react";
import { Notice } from "../../components/Notice";
import styles from "./Composer.module.css";

/** What the person must decide before their prompt goes. The children are its buttons. */
export function Choice({ question, children }: { question: string; children: ReactNode }) {
  return (
    <Notice
      tone="attention"
      className={styles.choice}
      action={<span className={styles.options}>{children}</span>}
    >
      {question}
    </Notice>
  );
}
