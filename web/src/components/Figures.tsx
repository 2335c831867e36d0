import styles from "./Figures.module.css";

/** Names and values in two columns. A null value is left out. */
export function Figures({ figures }: { figures: readonly (readonly [string, string | null])[] }) {
  return (
    <dl className={styles.figures}>
      {figures
        .filter(([, value]) => value !== null)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
