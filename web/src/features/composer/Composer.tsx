import { CirclePause, Play, Square } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Summary } from "../../api/types";
import { Button, IconButton } from "../../components/Button";
import { IS_APPLE, IS_TOUCH } from "../../components/device";
import { Notice } from "../../components/Notice";
import { showError } from "../../components/Toast";
import { useAction } from "../../components/useAction";
import { call, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import { NATIVE_AGENT } from "../agents";
import { DescendantAsks } from "../asks";
import styles from "./Composer.module.css";
import { CommandNotice, useCommands } from "./commands";
import { parseCommand } from "./completion";
import { changeDraft, focusRequests, useDraft } from "./drafts";
import { send } from "./outbox";
import { Pickers } from "./Pickers";
import { PromptBox, type PromptBoxHandle } from "./PromptBox";
import type { Sending } from "./PromptText";
import { EMPTY_PROMPT, isBlank } from "./prompt";
import { useStrings } from "./strings";
import { UnsentMessages } from "./UnsentMessages";
import { WaitingInputs } from "./WaitingInputs";

const STEER_KEY = IS_APPLE ? "⌘" : "Ctrl";

/** The foot of a session's page: whatever waits, above the box to write in. */
export function Composer({ session }: { session: Session }) {
  const summary = useStore(session, (snapshot) => snapshot.summary);
  const waiting = useStore(session, (snapshot) => snapshot.inbox.length);
  if (!summary) return null;
  return (
    <div className={styles.composer}>
      <div className={styles.asks}>
        <DescendantAsks sessionId={session.id} />
      </div>
      {summary.stopped && waiting > 0 && <ResumeNotice summary={summary} held={waiting} />}
      <WaitingInputs session={session} />
      <UnsentMessages sessionId={session.id} />
      <Writer summary={summary} />
    </div>
  );
}

/** Apart from the rest, so that a key press renders only this. */
function Writer({ summary }: { summary: Summary }) {
  const t = useStrings();
  const { sessionId, cwd, status } = summary;
  const online = useOnline();
  const draft = useDraft(sessionId);
  const commands = useCommands(sessionId);
  const box = useRef<PromptBoxHandle>(null);
  const running = status === "running";
  const runningHint = IS_TOUCH ? t.placeholderRunningTouch : t.placeholderRunning(STEER_KEY);
  const hint = running ? runningHint : t.placeholder;

  useEffect(
    () =>
      focusRequests.subscribe(() => {
        if (focusRequests.get()?.sessionId === sessionId) box.current?.focus();
      }),
    [sessionId],
  );

  function sendDraft(sending: Sending) {
    // With no turn under way there is nothing to steer, and the message should not say that it did.
    send(sessionId, draft, running ? sending : "queue");
    changeDraft(sessionId, () => EMPTY_PROMPT);
    commands.dismiss();
  }

  async function submit(sending: Sending) {
    const command = parseCommand(draft.text);
    if (!command) return sendDraft(sending);
    if (await commands.run(command)) {
      changeDraft(sessionId, (now) => (now.text === draft.text ? { ...now, text: "" } : now));
    }
  }

  return (
    <>
      {commands.result && (
        <CommandNotice
          result={commands.result}
          onSendAsMessage={online && !isBlank(draft) ? () => sendDraft("queue") : undefined}
          onDismiss={commands.dismiss}
        />
      )}
      <PromptBox
        ref={box}
        value={draft}
        autoFocus
        placeholder={online ? hint : t.placeholderOffline}
        sendLabel={running ? t.queue : t.send}
        disabled={!online}
        busy={commands.running}
        actions={status !== "idle" && <StopButton sessionId={sessionId} />}
        findPaths={async (query) => (await call("folder.find", { path: cwd, query })).paths}
        listCommands={async () => (await call("session.commands", { sessionId })).commands}
        onChange={(update) => changeDraft(sessionId, update)}
        onSubmit={submit}
      >
        <SessionPickers summary={summary} />
      </PromptBox>
    </>
  );
}

function SessionPickers({ summary }: { summary: Summary }) {
  const { sessionId, cwd, agent, model, effort, mode } = summary;
  const followsDefault = model === null && agent === NATIVE_AGENT;
  const online = useOnline();
  const [defaultModel, setDefaultModel] = useState<string | null>(null);

  useEffect(() => {
    if (!followsDefault || !online) return;
    call("settings.get", { cwd }).then(
      (defaults) => setDefaultModel(defaults.model),
      () => setDefaultModel(null),
    );
  }, [followsDefault, cwd, online]);

  return (
    <Pickers
      value={{ agent, model: followsDefault ? defaultModel : model, effort, mode }}
      disabled={!online}
      cwd={cwd}
      onChange={(change) => call("session.update", { sessionId, ...change }).catch(showError)}
    />
  );
}

function StopButton({ sessionId }: { sessionId: string }) {
  const t = useStrings();
  const { busy, run } = useAction();
  return (
    <IconButton
      variant="secondary"
      label={t.stop}
      icon={<Square className={styles.stop} />}
      busy={busy}
      disabled={!useOnline()}
      onClick={() => run(() => call("session.cancel", { sessionId }))}
    />
  );
}

function ResumeNotice({ summary, held }: { summary: Summary; held: number }) {
  const { sessionId, lastOutcome } = summary;
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  return (
    <Notice
      tone="attention"
      icon={<CirclePause />}
      action={
        <Button
          size="small"
          icon={<Play />}
          busy={busy}
          disabled={!online}
          onClick={() => run(() => call("session.resume", { sessionId }))}
        >
          {t.resume}
        </Button>
      }
    >
      {lastOutcome === "failed" ? t.heldByFailure(held) : t.held(held)}
    </Notice>
  );
}
