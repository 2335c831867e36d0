import { ChevronDown, FolderOpen } from "lucide-react";
import { useCallback, useState } from "react";
import type { Defaults, Folder } from "../../api/types";
import { Button } from "../../components/Button";
import { Logo } from "../../components/Logo";
import { Notice } from "../../components/Notice";
import { Page } from "../../components/Page";
import { shortPath } from "../../components/paths";
import { TrustNotice } from "../../components/TrustNotice";
import { useAction } from "../../components/useAction";
import { useQuery } from "../../components/useQuery";
import { call, host, useOnline, useStore } from "../../state";
import { useKept } from "../../state/kept";
import { navigate } from "../../state/router";
import { AgentStatus, chosenAgent, NATIVE_AGENT } from "../agents";
import { EMPTY_PROMPT, type Prompt, PromptForm } from "../composer";
import { FromForgeButton } from "../git";
import {
  type Choices,
  FolderPicker,
  isInPool,
  MachinePicker,
  Pickers,
  RolePicker,
  useMachines,
  useRoles,
  withDefaults,
} from "../pickers";
import { WorktreeToggle } from "../worktrees";
import styles from "./NewSession.module.css";
import { draft, start, startFromForge, startWithCommand } from "./start";
import { useStrings } from "./strings";

/** What was chosen for the session that is being written. It is kept as its draft is. */
interface Options extends Partial<Pick<Choices, "effort" | "mode">> {
  worktree?: boolean;
  role?: string | null;
  /** A model belongs to the agent that it was picked for. */
  picked?: { agent: string; model: string };
}

interface NewSessionProps {
  cwd: string;
  agent: string;
  /** Just after `cwd` changes, this and `defaults` still describe the previous folder. */
  folder?: Folder;
  defaults?: Defaults;
  /** Why one of those two is missing. */
  problem: string | null;
  onReload(): void;
}

export function NewSession({ cwd, agent, folder, defaults, problem, onReload }: NewSessionProps) {
  const t = useStrings();
  const prompt = useStore(draft);
  const description = useStore(host.connection, (connection) => connection.description);
  const { busy, run } = useAction();
  const [options, setOptions] = useKept<Options>("new-session", {});
  const { picked, worktree = false, role = null, ...chosen } = options;
  const [picking, setPicking] = useState(false);
  const machines = useMachines();
  const inPool = isInPool(cwd, machines);
  const roles = useRoles(cwd);
  const inRole = roles.find(({ name }) => name === role);

  const isNative = agent === NATIVE_AGENT;
  const pickedModel = picked?.agent === agent ? picked.model : null;
  const model = useIsProviderGone(isNative ? pickedModel : null) ? null : pickedModel;
  const ready = useOnline() && folder !== undefined;
  const noFolder = problem ? t.chooseFolder : t.connecting;
  const place = folder ? shortPath(folder.path, description?.userHome) : noFolder;

  const goTo = (path: string) => navigate({ page: "welcome", cwd: path }, { replace: true });

  async function begin(first: Prompt, how = start) {
    await how({ cwd, agent, model, worktree, role: inRole?.name, ...chosen }, first);
    setOptions(null);
  }

  function choose(change: Partial<Choices>) {
    if (change.agent) chosenAgent.set(change.agent);
    else if (change.model) setOptions({ ...options, picked: { agent, model: change.model } });
    else setOptions({ ...options, ...change });
  }

  return (
    <Page title={t.title}>
      <div className={styles.stage}>
        <div className={styles.greeting}>
          <Logo size={44} />
          <h2>{t.heading}</h2>
          <div className={styles.place}>
            <MachinePicker query={machines} folder={cwd} onChange={goTo} />
            <Button
              className={styles.folder}
              icon={<FolderOpen />}
              aria-label={`${t.folder}: ${place}`}
              onClick={() => setPicking(true)}
            >
              <span>
                <bdi>{place}</bdi>
              </span>
              <ChevronDown />
            </Button>
            <WorktreeToggle
              value={worktree || inPool}
              disabled={inPool}
              onChange={(on) => setOptions({ ...options, worktree: on })}
            />
            <RolePicker
              roles={roles}
              value={inRole?.name ?? null}
              onChange={(name) => setOptions({ picked, worktree, role: name })}
            />
          </div>
        </div>
        {problem && (
          <Notice
            tone="danger"
            action={
              <Button size="small" onClick={onReload}>
                {t.retry}
              </Button>
            }
          >
            {problem}
          </Notice>
        )}
        {folder?.toTrust && <TrustNotice path={folder.toTrust} onTrusted={onReload} />}
        <PromptForm
          to={{ cwd, agent }}
          autoFocus
          value={prompt}
          placeholder={t.placeholder}
          sendLabel={t.start}
          disabled={!ready}
          busy={busy}
          onChange={(update) => draft.set(update(draft.get()))}
          onMessage={() => begin(prompt)}
          onCommand={() => begin(prompt, startWithCommand)}
        >
          {defaults && (
            <Pickers
              value={withDefaults({ ...chosen, agent, model }, inRole, defaults)}
              cwd={cwd}
              onChange={choose}
            />
          )}
        </PromptForm>
        {!isNative && (
          <div className={styles.standing}>
            <AgentStatus key={agent} agent={agent} cwd={cwd} />
          </div>
        )}
        <div className={styles.ideas}>
          {description?.demo &&
            t.demoIdeas.map((text) => (
              <Button
                key={text}
                size="small"
                disabled={!ready || busy}
                onClick={() => run(() => begin({ ...EMPTY_PROMPT, text }))}
              >
                {text}
              </Button>
            ))}
          <Button
            variant="ghost"
            size="small"
            disabled={!ready || busy}
            onClick={() => run(() => begin(EMPTY_PROMPT))}
          >
            {t.startEmpty}
          </Button>
          <FromForgeButton
            cwd={cwd}
            disabled={!ready || busy}
            onChoose={(number) => begin(prompt, startFromForge(number))}
          />
        </div>
      </div>
      {picking && (
        <FolderPicker
          start={folder?.path ?? cwd}
          onChoose={goTo}
          onClose={() => {
            setPicking(false);
            onReload();
          }}
        />
      )}
    </Page>
  );
}

/** A model that was picked earlier may belong to a provider that has since been removed. */
function useIsProviderGone(model: string | null): boolean {
  const check = useCallback(async () => {
    if (!model) return false;
    const { providers } = await call("provider.list", {});
    const provider = providers.find(({ name }) => model.startsWith(`${name}/`));
    return !provider || provider.key === "missing";
  }, [model]);
  return useQuery(check).value ?? false;
}
