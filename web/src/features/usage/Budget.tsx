import { useState } from "react";
import type { DailyBudget } from "../../api/types";
import { Button } from "../../components/Button";
import { TextField } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { formatCost } from "../../components/format";
import { Row, Rows } from "../../components/SettingsRows";
import { call } from "../../state";
import { usePageStrings } from "./pageStrings";

export function Budget({ budget, onChange }: { budget: DailyBudget | null; onChange(): void }) {
  const t = usePageStrings();
  const [typed, setTyped] = useState<string | null>(null);
  const state = budget && t.spentToday(formatCost(budget.spent), formatCost(budget.limit));

  async function save() {
    await call("usage.setBudget", { dailyBudget: typed ? Number(typed) : null });
    setTyped(null);
    onChange();
  }

  return (
    <>
      <Rows>
        <Row title={t.budget} detail={state ?? t.noBudget}>
          <Button size="small" onClick={() => setTyped(String(budget?.limit ?? ""))}>
            {budget ? t.changeBudget : t.setBudget}
          </Button>
        </Row>
      </Rows>
      {typed !== null && (
        <FormDialog
          title={t.budget}
          submitLabel={t.save}
          onSubmit={save}
          onClose={() => setTyped(null)}
        >
          <TextField
            label={t.dollars}
            hint={t.dollarsHint}
            type="number"
            min={0.01}
            step="any"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </FormDialog>
      )}
    </>
  );
}
