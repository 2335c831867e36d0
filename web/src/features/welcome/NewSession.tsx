import { ChevronDown, FolderOpen } from "lucide-react";
import { useState } from "react";
import type { Defaults, Folder } from "../../api/types";
import { Button } from "../../components/Button";
import { Logo } from "../../components/Logo";
import { Notice } from "../../components/Notice";
import { Page } from "../../components/Page";
import { shortPath } from "../../components/paths";
import { TrustNotice } from "../../components/TrustNotice";
import { useAction } from "../../components/useAction";
import { call, host, useOnline, useStore } from "../../state";
import { navigate } from "../../state/router";
import { AgentStatus, chosenAgent, NATIVE_AGENT } from "../agents";
import { type Choices, EMPTY_PROMPT, Pickers, type Prompt, PromptBox } from "../composer";
import { WorktreeToggle } from "../worktrees";
import { FolderPicker } from "./FolderPicker";
import styles from "./NewSession.module.css";
import { draft, start } from "./start";
import { useStrings } from "./strings";

interface NewSessionProps {
  cwd: string;
  agent: string;
  /** Like `defaults`, it is still that of the last `cwd` for a moment after a change. */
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
  const [chosen, setChosen] = useState<Partial<Pick<Choices, "effort" | "mode">>>({});
  /** A model belongs to the agent that it was picked for. */
  const [picked, setPicked] = useState<{ agent: string; model: string } | null>(null);
  const [worktree, setWorktree] = useState(false);
  const [picking, setPicking] = useState(false);
  const model = picked?.agent === agent ? picked.model : null;
  const isNative = agent === NATIVE_AGENT;
  const ready = useOnline() && folder !== undefined;
  const place = folder ? shortPath(folder.path, description?.userHome) : t.chooseFolder;

  function begin(first: Prompt) {
    void run(() => start({ cwd, agent, model, worktree, ...chosen }, first));
  }

  function choose(change: Partial<Choices>) {
    if (change.agent) chosenAgent.set(change.agent);
    else if (change.model) setPicked({ agent, model: change.model });
    else setChosen({ ...chosen, ...change });
  }

  async function findPaths(query: string) {
    return (await call("folder.find", { path: cwd, query })).paths;
  }

  return (
    <Page title={t.title}>
      <div className={styles.stage}>
        <div className={styles.greeting}>
          <Logo size={44} />
          <h2>{t.heading}</h2>
          <div className={styles.place}>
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
            <WorktreeToggle value={worktree} onChange={setWorktree} />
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
        <PromptBox
          autoFocus
          value={prompt}
          placeholder={t.placeholder}
          sendLabel={t.start}
          disabled={!ready}
          busy={busy}
          findPaths={findPaths}
          onChange={(update) => draft.set(update(draft.get()))}
          onSubmit={() => begin(prompt)}
        >
          {defaults && (
            <Pickers
              value={{
                ...defaults,
                ...chosen,
                agent,
                model: model ?? (isNative ? defaults.model : null),
              }}
              cwd={cwd}
              onChange={choose}
            />
          )}
        </PromptBox>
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
                onClick={() => begin({ ...EMPTY_PROMPT, text })}
              >
                {text}
              </Button>
            ))}
          <Button
            variant="ghost"
            size="small"
            disabled={!ready || busy}
            onClick={() => begin(EMPTY_PROMPT)}
          >
            {t.startEmpty}
          </Button>
        </div>
      </div>
      {picking && (
        <FolderPicker
          start={folder?.path ?? "."}
          onChoose={(path) => navigate({ page: "welcome", cwd: path }, { replace: true })}
          onClose={() => {
            setPicking(false);
            onReload();
          }}
        />
      )}
    </Page>
  );
}
