import { ChevronDown } from "lucide-react";
import { useState } from "react";
import { Button } from "../../components/Button";
import { Popover } from "../../components/Popover";
import { ModelSearch, type ModelSearchProps } from "./ModelSearch";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

export function ModelPicker({ disabled, ...search }: ModelSearchProps & { disabled?: boolean }) {
  const t = useStrings();
  const { value, onChange } = search;
  const [open, setOpen] = useState(false);
  return (
    <Popover
      label={t.model}
      className={styles.models}
      open={open}
      onOpenChange={setOpen}
      trigger={
        <Button
          variant="ghost"
          size="small"
          className={styles.model}
          aria-label={`${t.model}: ${value ?? t.defaultModel}`}
          disabled={disabled}
        >
          <span>{value?.split("/").at(-1) ?? t.defaultModel}</span>
          <ChevronDown />
        </Button>
      }
    >
      <ModelSearch
        {...search}
        onChange={(model) => {
          setOpen(false);
          onChange(model);
        }}
      />
    </Popover>
  );
}
