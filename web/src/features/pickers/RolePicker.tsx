import { UserRound } from "lucide-react";
import { useCallback } from "react";
import type { Role } from "../../api/types";
import { Button } from "../../components/Button";
import { Menu, MenuChoices } from "../../components/Menu";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { useStrings } from "./placeStrings";

const NO_ROLE = "";
const HINT_LENGTH = 60;

/** Descriptions are written for agents, and often go on with examples. */
function shortened(description: string): string {
  return description.length > HINT_LENGTH ? `${description.slice(0, HINT_LENGTH)}…` : description;
}

export function useRoles(cwd: string): readonly Role[] {
  return useQuery(useCallback(() => call("role.list", { cwd }), [cwd])).value?.roles ?? [];
}

interface RolePickerProps {
  roles: readonly Role[];
  value: string | null;
  onChange(role: string | null): void;
}

export function RolePicker({ roles, value, onChange }: RolePickerProps) {
  const t = useStrings();
  const shippedHints: Record<string, string> = {
    explorer: t.explorerHint,
    reviewer: t.reviewerHint,
  };
  const options = roles.map(({ name, description, shipped }) => ({
    value: name,
    label: name,
    hint: (shipped && shippedHints[name]) || shortened(description),
  }));
  const trigger = (
    <Button
      variant="ghost"
      size="small"
      icon={<UserRound />}
      aria-label={`${t.role}: ${value ?? t.noRole}`}
    >
      {value ?? t.role}
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      <MenuChoices
        value={value ?? NO_ROLE}
        options={[{ value: NO_ROLE, label: t.noRole, hint: t.noRoleHint }, ...options]}
        onChange={(name) => onChange(name || null)}
      />
    </Menu>
  );
}
