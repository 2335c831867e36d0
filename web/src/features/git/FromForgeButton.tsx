import { CircleDot } from "lucide-react";
import { useState } from "react";
import { Button } from "../../components/Button";
import { lazyPart } from "../../components/lazyPart";
import { useChipStrings } from "./GitChip";

const IssuesDialog = lazyPart(() => import("./IssuesDialog"));

interface FromForgeProps {
  cwd: string;
  disabled: boolean;
  onChoose(number: number): Promise<unknown>;
}

export function FromForgeButton({ disabled, ...dialog }: FromForgeProps) {
  const t = useChipStrings();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button
        variant="ghost"
        size="small"
        icon={<CircleDot />}
        disabled={disabled}
        onClick={() => setOpen(true)}
      >
        {t.fromForge}
      </Button>
      {open && <IssuesDialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
