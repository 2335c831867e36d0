import { Bot, Settings } from "lucide-react";
import { useCallback } from "react";
import { classes } from "../../components/classes";
import { MenuChoices, MenuItem, MenuSeparator } from "../../components/Menu";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { navigate } from "../../state/router";
import { NATIVE_AGENT, titleOf, useLoginText } from "../agents";
import { PickerMenu } from "./PickerMenu";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

interface AgentPickerProps {
  value: string;
  /** Its project may configure agents. */
  cwd: string;
  disabled?: boolean;
  onChange(agent: string): void;
}

export function AgentPicker(props: AgentPickerProps) {
  const t = useStrings();
  const { value, disabled } = props;
  return (
    <PickerMenu
      label={t.agent}
      chosen={titleOf(value)}
      icon={<Bot />}
      className={classes(styles.agent, value !== NATIVE_AGENT && styles.otherAgent)}
      disabled={disabled}
    >
      <AgentChoices {...props} />
      <MenuSeparator />
      <MenuItem
        icon={<Settings />}
        onSelect={() => navigate({ page: "settings", section: "agents" })}
      >
        {t.setUpAgents}
      </MenuItem>
    </PickerMenu>
  );
}

/** Mounted each time that the menu opens, so it finds an agent that was just installed. */
function AgentChoices({ value, cwd, onChange }: AgentPickerProps) {
  const t = useStrings();
  const loginText = useLoginText();
  const query = useQuery(useCallback(() => call("agent.list", { cwd }), [cwd]));
  const others = (query.value?.agents ?? [])
    .filter(({ name, installed }) => installed || name === value)
    .map((agent) => ({
      value: agent.name,
      label: agent.title,
      hint: agent.installed ? loginText(agent) : t.notInstalled,
    }));
  return (
    <MenuChoices
      value={value}
      options={[{ value: NATIVE_AGENT, label: titleOf(NATIVE_AGENT), hint: t.ownAgent }, ...others]}
      onChange={(agent) => agent !== value && onChange(agent)}
    />
  );
}
