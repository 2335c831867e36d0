import { ChevronDown } from "lucide-react";
import { type ComponentProps, type ReactNode, useId } from "react";
import { useHostText } from "../i18n/hostText";
import { classes } from "./classes";
import styles from "./Field.module.css";

/** Spread on a field for a command, a path or a key, which the browser must not correct. */
export const VERBATIM = { autoCapitalize: "none", autoComplete: "off", spellCheck: false };

interface Labelled {
  label: string;
  /** Keeps the label for screen readers only. */
  hideLabel?: boolean;
  hint?: ReactNode;
  error?: string | null;
  className?: string;
}

/** Splits a field's props into those of its control, and a function that puts the label on it. */
function useField<Props extends Labelled>(props: Props) {
  const { label, hideLabel, hint, error, className, ...rest } = props;
  const id = useId();
  const translate = useHostText();
  const note = error ? translate(error) : hint;
  const control = {
    id,
    className: styles.control,
    "aria-invalid": Boolean(error),
    "aria-describedby": note ? `${id}-note` : undefined,
    ...rest,
  };
  const labelled = (element: ReactNode) => (
    <div className={classes(styles.field, className)}>
      <label htmlFor={id} className={hideLabel ? "visually-hidden" : styles.label}>
        {label}
      </label>
      {element}
      {note && (
        <p
          id={`${id}-note`}
          className={error ? styles.error : styles.hint}
          role={error ? "alert" : undefined}
        >
          {note}
        </p>
      )}
    </div>
  );
  return { control, labelled };
}

export function TextField(props: Labelled & ComponentProps<"input">) {
  const { control, labelled } = useField(props);
  return labelled(<input {...control} />);
}

export function TextArea(props: Labelled & ComponentProps<"textarea">) {
  const { control, labelled } = useField(props);
  return labelled(<textarea {...control} />);
}

interface SelectProps<Value> extends Labelled {
  value: Value;
  options: readonly { value: Value; label: string }[];
  disabled?: boolean;
  onChange(value: NoInfer<Value>): void;
}

export function Select<Value extends string>({ options, onChange, ...rest }: SelectProps<Value>) {
  const { control, labelled } = useField(rest);
  return labelled(
    <div className={styles.select}>
      <select {...control} onChange={(event) => onChange(event.target.value as Value)}>
        {options.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown />
    </div>,
  );
}

/** A choice's options, in the order of its labels. */
export function optionsOf<Value extends string>(labels: Record<Value, string>) {
  return (Object.keys(labels) as Value[]).map((value) => ({ value, label: labels[value] }));
}

interface CheckboxProps {
  label: string;
  hint?: string;
  checked: boolean;
  onChange(checked: boolean): void;
}

export function Checkbox({ label, hint, checked, onChange }: CheckboxProps) {
  return (
    <label className={styles.checkbox}>
      <input
        type="checkbox"
        checked={checked}
        onChange={({ target }) => onChange(target.checked)}
      />
      <span>
        {label}
        {hint && <small className={styles.hint}>{hint}</small>}
      </span>
    </label>
  );
}
