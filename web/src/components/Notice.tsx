import type { ReactNode } from "react";
import { useHostText } from "../i18n/hostText";
import type { Tone } from "./Badge";
import { classes } from "./classes";
import styles from "./Notice.module.css";
import tones from "./tones.module.css";

interface NoticeProps {
  tone?: Tone;
  icon?: ReactNode;
  action?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A tinted line about the state of things, which screen readers announce. */
export function Notice({ tone = "neutral", icon, action, className, children }: NoticeProps) {
  const translate = useHostText();
  return (
    <div
      className={classes(styles.notice, tones[tone], className)}
      role={tone === "danger" ? "alert" : "status"}
    >
      {icon}
      <div className={styles.text}>
        {typeof children === "string" ? translate(children) : children}
      </div>
      {action}
    </div>
  );
}
