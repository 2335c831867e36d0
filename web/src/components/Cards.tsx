/** A list of cards and the parts of a card, as for servers, extensions, agents and machines. */
import { type ReactNode, useId, useState } from "react";
import { useUserHome } from "../state";
import styles from "./Cards.module.css";
import { Fold } from "./Fold";
import { shortPath } from "./paths";

export function Stack({ children }: { children: ReactNode }) {
  return <div className={styles.stack}>{children}</div>;
}

export function Toolbar({ text, children }: { text: string; children: ReactNode }) {
  return (
    <div className={styles.toolbar}>
      <p>{text}</p>
      {children}
    </div>
  );
}

interface CardProps {
  title: string;
  badge?: ReactNode;
  controls?: ReactNode;
  children: ReactNode;
}

export function Card({ title, badge, controls, children }: CardProps) {
  const id = useId();
  return (
    <section className={styles.card} aria-labelledby={id}>
      <div className={styles.head}>
        <div className={styles.name}>
          <h3 id={id}>{title}</h3>
          {badge}
        </div>
        {controls}
      </div>
      {children}
    </section>
  );
}

export function Detail({ children }: { children: ReactNode }) {
  return <p className={styles.detail}>{children}</p>;
}

export function Place({ file, line }: { file: string; line?: number | null }) {
  const home = useUserHome();
  return (
    <code>
      {shortPath(file, home)}
      {line ? `:${line}` : ""}
    </code>
  );
}

interface PartProps {
  icon: ReactNode;
  title: string;
  facts?: ReactNode;
  initiallyOpen?: boolean;
  children: ReactNode;
}

export function Part({ initiallyOpen = false, ...fold }: PartProps) {
  const [chosen, setChosen] = useState<boolean | null>(null);
  const open = chosen ?? initiallyOpen;
  return <Fold {...fold} open={open} onToggle={() => setChosen(!open)} />;
}

/** A tool or a command, with what it does. */
export function Term({ name, about }: { name: string; about?: string | null }) {
  return (
    <span className={styles.term}>
      <code>{name}</code>
      {about && <small title={about}>{about}</small>}
    </span>
  );
}

interface SwitchProps {
  label: string;
  on: boolean;
  disabled: boolean;
  onChange(on: boolean): void;
  /** Goes before it, and can be pressed too. */
  children?: ReactNode;
}

export function Switch({ label, on, disabled, onChange, children }: SwitchProps) {
  return (
    <label className={styles.switch}>
      {children}
      <input
        type="checkbox"
        role="switch"
        aria-label={label}
        aria-checked={on}
        checked={on}
        disabled={disabled}
        onChange={() => onChange(!on)}
      />
    </label>
  );
}
