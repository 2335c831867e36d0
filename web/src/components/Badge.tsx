import type { ReactNode } from "react";
import styles from "./Badge.module.css";
import { classes } from "./classes";
import tones from "./tones.module.css";

export type Tone = "neutral" | "accent" | "attention" | "danger" | "success";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={classes(styles.badge, tones[tone])}>{children}</span>;
}
