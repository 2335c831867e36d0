import { CirclePause, Play, Square } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Input, Summary } from "../../api/types";
import { ActionButton, ActionIconButton } from "../../components/ActionButton";
import { Button } from "../../components/Button";
import { IS_APPLE, IS_TOUCH } from "../../components/device";
import { Notice } from "../../components/Notice";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { call, callUndoably, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import { folderOf } from "../../state/summary";
import { NATIVE_AGENT } from "../agents";
import { Pickers } from "../pickers";
import { Choice } from "./Choice";
import { CommandAnswer } from "./CommandAnswer";
import styles from "./Composer.module.css";
import { commandRuns, dismissAnswer, runCommand } from "./commands";
import { DescendantAsks } from "./DescendantAsks";
import { changeDraft, focusRequests, lastSent, useDraft } from "./drafts";
import { OwnCommand } from "./OwnCommand";
import { send } from "./outbox";
import type { PromptBoxHandle } from "./PromptBox";
import { PromptForm } from "./PromptForm";
import type { Sending } from "./PromptText";
import { EMPTY_PROMPT, isBlank } from "./prompt";
import { useStrings } from "./strings";
import { UnsentMessages } from "./UnsentMessages";
import { WaitingInputs } from "./WaitingInputs";

const STEER_KEY = IS_APPLE ? "⌘" : "Ctrl";

/** The foot of a session's page: whatever waits, above the box to write in. */
export function Composer({ session }: { session: Session }) {
  const summary = useStore(session, (snapshot) => snapshot.summary);
  const inbox = useStore(session, (snapshot) => snapshot.inbox);
  if (!summary) return null;
  const held = inbox.filter((input) => summary.stopped || input.held).length;
  const ahead = summary.stopped ? inbox.filter(wouldRunFirst).length : 0;
  return (
    <div className={styles.composer}>
      <div className={styles.asks}>
        <DescendantAsks sessionId={session.id} />
      </div>
      {held > 0 && <ResumeNotice summary={summary} held={held} />}
      <OwnCommand session={session} />
      <WaitingInputs session={session} />
      <UnsentMessages sessionId={session.id} />
      <CommandAnswer session={session} />
      <Writer summary={summary} ahead={ahead} />
    </div>
  );
}

/** Whether a new message would release this input of a stopped session, and wait behind it. */
function wouldRunFirst({ held, sender, delivery }: Input): boolean {
  return !held && !sender && delivery !== "inject";
}

/** Apart from the rest, so that a key press renders only this. `ahead` messages would run first. */
function Writer({ summary, ahead }: { summary: Summary; ahead: number }) {
  const t = useStrings();
  const { sessionId, status } = summary;
  const online = useOnline();
  const draft = useDraft(sessionId);
  const isCommandRunning = useStore(commandRuns, (all) => all[sessionId] === "running");
  const [isAsking, setAsking] = useState(false);
  const settling = useAction();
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
    dismissAnswer(sessionId);
    setAsking(false);
    lastSent.set({ sessionId });
  }

  function runDraft() {
    lastSent.set({ sessionId });
    return runCommand(sessionId, draft);
  }

  const keepHeld = () => call("inbox.hold", { sessionId });
  const dropHeld = () =>
    undoably(t.dropped(ahead), () => callUndoably("inbox.drop", { sessionId }));
  const option = (label: string, settle?: () => Promise<unknown>) => (
    <Button
      size="small"
      disabled={!online || settling.busy}
      onClick={async () => {
        if (!settle || (await settling.run(settle))) sendDraft("queue");
        box.current?.focus();
      }}
    >
      {label}
    </Button>
  );

  if (isAsking && !settling.busy && (ahead === 0 || isBlank(draft))) setAsking(false);
  return (
    <>
      {isAsking && (
        <Choice question={t.whatOfHeld(ahead)}>
          {option(t.sendHeld)}
          {option(t.keepHeld, keepHeld)}
          {option(t.dropHeld, dropHeld)}
        </Choice>
      )}
      <PromptForm
        to={{ sessionId, cwd: folderOf(summary) }}
        ref={box}
        value={draft}
        autoFocus
        placeholder={online ? hint : t.placeholderOffline}
        sendLabel={running ? t.queue : t.send}
        disabled={!online}
        busy={isCommandRunning}
        actions={status !== "idle" && <StopButton sessionId={sessionId} />}
        onChange={(update) => changeDraft(sessionId, update)}
        onMessage={(sending) => (ahead > 0 ? setAsking(true) : sendDraft(sending))}
        onCommand={runDraft}
      >
        <SessionPickers summary={summary} />
      </PromptForm>
    </>
  );
}

function SessionPickers({ summary }: { summary: Summary }) {
  const { sessionId, agent, model, effort, mode } = summary;
  const cwd = folderOf(summary);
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
  return (
    <ActionIconButton
      variant="secondary"
      label={t.stop}
      icon={<Square className={styles.stop} />}
      action={() => call("session.cancel", { sessionId })}
    />
  );
}

function ResumeNotice({ summary, held }: { summary: Summary; held: number }) {
  const { sessionId, stopped, lastOutcome } = summary;
  const why = lastOutcome === "failed" ? "heldByFailure" : "held";
  const t = useStrings();
  return (
    <Notice
      tone="attention"
      icon={<CirclePause />}
      action={
        <ActionButton
          size="small"
          icon={<Play />}
          action={() => call("session.resume", { sessionId })}
        >
          {t.resume}
        </ActionButton>
      }
    >
      {t[stopped ? why : "setAside"](held)}
    </Notice>
  );
}
