import styles from "./moves.module.css";

interface OptionProps {
  label: string;
  checked: boolean;
  onChange(checked: boolean): void;
}

export function Option({ label, checked, onChange }: OptionProps) {
  return (
    <label className={styles.option}>
      <input
        type="checkbox"
        checked={checked}
        onChange={(event) => onChange(event.target.checked)}
      />
      {label}
    </label>
  );
}
