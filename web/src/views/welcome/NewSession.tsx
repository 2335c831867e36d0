import { ChevronDown, FolderOpen } from "lucide-react";
import { useState } from "react";
import type { Defaults, Folder } from "../../api/types";
import { Page } from "../../app/Page";
import { navigate } from "../../app/router";
import { Button } from "../../components/Button";
import { Mark } from "../../components/Mark";
import { Notice } from "../../components/Notice";
import { shortPath } from "../../components/paths";
import { useAction } from "../../components/useAction";
import { call, host, useOnline, useStore } from "../../state";
import { type Choices, Pickers } from "../composer/Pickers";
import { PromptBox } from "../composer/PromptBox";
import { EMPTY_PROMPT, type Prompt } from "../composer/prompt";
import { listModels } from "../providers/providers";
import { FolderPicker } from "./FolderPicker";
import styles from "./NewSession.module.css";
import { draft, start } from "./start";
import { useStrings } from "./strings";
import { TrustNotice } from "./TrustNotice";

interface NewSessionProps {
  cwd: string;
  /** Like `defaults`, it is still that of the last `cwd` for a moment after a change. */
  folder?: Folder;
  defaults?: Defaults;
  /** Why one of those two is missing. */
  problem: string | null;
  onReload(): void;
}

export function NewSession({ cwd, folder, defaults, problem, onReload }: NewSessionProps) {
  const t = useStrings();
  const prompt = useStore(draft);
  const description = useStore(host.connection, (connection) => connection.description);
  const { busy, run } = useAction();
  const [chosen, setChosen] = useState<Partial<Choices>>({});
  const [picking, setPicking] = useState(false);
  const ready = useOnline() && folder !== undefined;
  const place = folder ? shortPath(folder.path, description?.userHome) : t.chooseFolder;

  function begin(first: Prompt) {
    void run(() => start({ cwd, ...chosen }, first));
  }

  async function findPaths(query: string) {
    return (await call("folder.find", { path: cwd, query })).paths;
  }

  return (
    <Page title={t.title}>
      <div className={styles.stage}>
        <div className={styles.greeting}>
          <Mark size={44} />
          <h2>{t.heading}</h2>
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
              value={{ ...defaults, ...chosen }}
              listModels={listModels}
              onChange={(change) => setChosen({ ...chosen, ...change })}
            />
          )}
        </PromptBox>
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
