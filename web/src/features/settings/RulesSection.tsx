import { Pencil, Plus, Trash2 } from "lucide-react";
import { useCallback, useState } from "react";
import type { RuleInfo } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Badge } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { Select } from "../../components/Field";
import { shortPath } from "../../components/paths";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { useQuery } from "../../components/useQuery";
import { call, callUndoably, host, useOnline, useStore, useUserHome } from "../../state";
import { folderOf } from "../../state/summary";
import { RuleDialog } from "./RuleDialog";
import { useStrings } from "./strings";

const TONES = { allow: "success", ask: "attention", deny: "danger" } as const;

export const rulesSection = { useTitle: () => useStrings().rules.title, Body: Rules };

function Rules() {
  const t = useStrings().rules;
  const offline = !useOnline();
  const [project, setProject] = useState("");
  const [editing, setEditing] = useState<RuleInfo | "new" | null>(null);
  const query = useQuery(useCallback(() => call("rule.list", { cwd: project || null }), [project]));
  const remove = ({ effect, rule, folder }: RuleInfo) =>
    undoably(
      t.removed(rule),
      () => callUndoably("rule.remove", { effect, rule, folder }),
      query.reload,
    ).catch(showError);
  return (
    <>
      <Intro
        action={
          <Button icon={<Plus />} disabled={offline} onClick={() => setEditing("new")}>
            {t.add}
          </Button>
        }
      >
        {t.intro}
      </Intro>
      <Answered query={query}>
        {({ rules }) => (
          <Rows>
            {rules.length === 0 && <Row title={t.none} detail={t.noneDetail} />}
            {rules.map((rule) => (
              <RuleRow
                key={JSON.stringify(rule)}
                rule={rule}
                disabled={offline}
                onEdit={() => setEditing(rule)}
                onRemove={() => remove(rule)}
              />
            ))}
          </Rows>
        )}
      </Answered>
      <ProjectChoice value={project} onChange={setProject} />
      {editing && (
        <RuleDialog
          original={editing === "new" ? null : editing}
          onClose={() => {
            setEditing(null);
            query.reload();
          }}
        />
      )}
    </>
  );
}

interface RuleRowProps {
  rule: RuleInfo;
  disabled: boolean;
  onEdit(): void;
  onRemove(): void;
}

function RuleRow({ rule: info, disabled, onEdit, onRemove }: RuleRowProps) {
  const t = useStrings().rules;
  const home = useUserHome();
  const { effect, rule, folder, editable, error } = info;
  const title = (
    <>
      <Badge tone={TONES[effect]}>{t.effects[effect]}</Badge>
      <code>{rule}</code>
    </>
  );
  const detail = [
    folder ? shortPath(folder, home) : t.everywhere,
    !editable && t.projectsOwn,
    error && (effect === "allow" ? t.ignored(error) : t.broken(error)),
  ];
  return (
    <Row title={title} detail={detail.filter(Boolean).join(" · ")}>
      {editable && (
        <>
          <IconButton
            size="small"
            label={t.edit}
            icon={<Pencil />}
            disabled={disabled}
            onClick={onEdit}
          />
          <IconButton
            size="small"
            label={t.remove}
            icon={<Trash2 />}
            disabled={disabled}
            onClick={onRemove}
          />
        </>
      )}
    </Row>
  );
}

function ProjectChoice({ value, onChange }: { value: string; onChange(cwd: string): void }) {
  const t = useStrings().rules;
  const sessions = useStore(host.list, (list) => list.sessions);
  const folders = [...new Set(sessions.map(folderOf))].sort();
  if (folders.length === 0) return null;
  const options = [
    { value: "", label: t.noProject },
    ...folders.map((cwd) => ({ value: cwd, label: cwd })),
  ];
  return <Select label={t.project} value={value} options={options} onChange={onChange} />;
}
