import { Paperclip } from "lucide-react";
import type { ReactNode } from "react";
import styles from "./Composer.module.css";

interface MessageRowProps {
  badge: ReactNode;
  text: string;
  attachments: readonly { name: string }[];
  note?: ReactNode;
  /** Its buttons. */
  children: ReactNode;
}

/** A message that the agent has not read yet. */
export function MessageRow({ badge, text, attachments, note, children }: MessageRowProps) {
  return (
    <li className={styles.row}>
      <div className={styles.message}>
        {badge}
        <p>{text}</p>
        {attachments.length > 0 && (
          <small>
            <Paperclip />
            <span>{attachments.map(({ name }) => name).join(", ")}</span>
          </small>
        )}
      </div>
      {children}
      {note && <div className={styles.note}>{note}</div>}
    </li>
  );
}
