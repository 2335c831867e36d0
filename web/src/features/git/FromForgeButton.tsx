import { CircleDot } from "lucide-react";
import { lazy, useState } from "react";
import { Boundary } from "../../components/Boundary";
import { Button } from "../../components/Button";
import { useChipStrings } from "./GitChip";

const IssuesDialog = lazy(() => import("./IssuesDialog"));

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
      {open && (
        <Boundary>
          <IssuesDialog {...dialog} onClose={() => setOpen(false)} />
        </Boundary>
      )}
    </>
  );
}
