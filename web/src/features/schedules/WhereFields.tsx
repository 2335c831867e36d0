import { FolderOpen } from "lucide-react";
import { useCallback, useState } from "react";
import { Button } from "../../components/Button";
import { optionsOf, Select } from "../../components/Field";
import { Notice } from "../../components/Notice";
import { shortPath } from "../../components/paths";
import { useQuery } from "../../components/useQuery";
import { call, host, useStore, useUserHome } from "../../state";
import {
  type Choices,
  FolderPicker,
  MachinePicker,
  Pickers,
  RolePicker,
  useMachines,
  useRoles,
  withDefaults,
} from "../pickers";
import styles from "./schedules.module.css";
import { useStrings } from "./strings";

const SESSIONS_OFFERED = 30;

export interface Where {
  /** `new`, `worktree`, or the id of a session. */
  place: string;
  cwd: string;
  role?: string | null;
  chosen: Partial<Choices>;
}

export const NEW_SESSION: Where = { place: "new", cwd: ".", chosen: {} };

const isNewSession = ({ place }: Where) => place === "new" || place === "worktree";

export function wherePayload(where: Where) {
  const { place, cwd, role, chosen } = where;
  return isNewSession(where)
    ? { cwd, worktree: place === "worktree", role, ...chosen }
    : { sessionId: place };
}

interface WhereFieldsProps {
  value: Where;
  onChange(value: Where): void;
}

export function WhereFields({ value, onChange }: WhereFieldsProps) {
  const t = useStrings();
  const sessions = useStore(host.list, (list) => list.sessions)
    .filter(({ parentId, archived }) => !parentId && !archived)
    .slice(0, SESSIONS_OFFERED)
    .map(({ sessionId, title }) => ({ value: sessionId, label: t.inSession(title) }));
  return (
    <>
      <Select
        label={t.where}
        value={value.place}
        options={[...optionsOf(t.places), ...sessions]}
        onChange={(place) => onChange({ ...value, place })}
      />
      {isNewSession(value) && <SessionChoices value={value} onChange={onChange} />}
    </>
  );
}

function SessionChoices({ value, onChange }: WhereFieldsProps) {
  const t = useStrings();
  const { cwd, chosen } = value;
  const [picking, setPicking] = useState(false);
  const machines = useMachines();
  const roles = useRoles(cwd);
  const inRole = roles.find(({ name }) => name === value.role);

  const found = useQuery(useCallback(() => call("folder.get", { path: cwd }), [cwd]));
  const folder = found.loading ? undefined : found.value;
  const defaults = useQuery(useCallback(() => call("settings.get", { cwd }), [cwd])).value;
  const path = shortPath(folder?.path ?? cwd, useUserHome());

  function choose(change: Partial<Choices>) {
    const model = change.agent ? null : chosen.model; // A model belongs to its agent.
    onChange({ ...value, chosen: { ...chosen, model, ...change } });
  }

  return (
    <div className={styles.choices}>
      <MachinePicker
        query={machines}
        folder={cwd}
        onChange={(picked) => onChange({ ...value, cwd: picked })}
      />
      <Button
        icon={<FolderOpen />}
        aria-label={`${t.folder}: ${path}`}
        onClick={() => setPicking(true)}
      >
        <span>{path}</span>
      </Button>
      <RolePicker
        roles={roles}
        value={value.role ?? null}
        onChange={(role) => onChange({ ...value, role })}
      />
      {defaults && (
        <Pickers value={withDefaults(chosen, inRole, defaults)} cwd={cwd} onChange={choose} />
      )}
      {found.error && !found.loading && <Notice tone="danger">{found.error}</Notice>}
      {picking && (
        <FolderPicker
          start={folder?.path ?? cwd}
          onChoose={(picked) => {
            onChange({ ...value, cwd: picked });
            setPicking(false);
          }}
          onClose={() => setPicking(false)}
        />
      )}
    </div>
  );
}
