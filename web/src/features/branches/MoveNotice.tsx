import { CircleAlert, Hourglass, X } from "lucide-react";
import type { ComponentProps } from "react";
import { Button, IconButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { Spinner } from "../../components/Spinner";
import { useAction } from "../../components/useAction";
import { call, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import { RestoreOffer, RestoreReport } from "../changes";
import { type Move, type MovePhase, moverOf } from "./mover";
import { useStrings } from "./moveStrings";
import styles from "./moves.module.css";

export default function MoveNotice({ session, phase }: { session: Session; phase: MovePhase }) {
  const t = useStrings();
  const mover = moverOf(session);
  switch (phase.name) {
    case "working":
      if (!phase.move.summarise) return null;
      return (
        <div className={styles.place}>
          <Notice icon={<Spinner decorative />}>{t.summarising}</Notice>
        </div>
      );
    case "offered":
      return (
        <RestoreOffer
          preview={phase.preview}
          onChoose={(choice) => mover.finish(phase.move, choice)}
          onCancel={mover.dismiss}
        />
      );
    case "busy":
      return <Busy session={session} move={phase.move} />;
    case "failed":
      return (
        <Dismissable session={session} tone="danger" icon={<CircleAlert />}>
          {phase.message}
        </Dismissable>
      );
    case "moved":
      return <Arrived session={session} phase={phase} />;
  }
}

function Dismissable({
  session,
  action,
  ...rest
}: { session: Session } & ComponentProps<typeof Notice>) {
  const t = useStrings();
  const dismiss = (
    <IconButton size="small" label={t.dismiss} icon={<X />} onClick={moverOf(session).dismiss} />
  );
  return (
    <div className={styles.place}>
      <Notice
        {...rest}
        className={styles.notice}
        action={
          <>
            {action}
            {dismiss}
          </>
        }
      />
    </div>
  );
}

/** Once the session is idle, the same move is one press away. */
function Busy({ session, move }: { session: Session; move: Move }) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const status = useStore(session, ({ summary }) => summary?.status ?? "idle");
  // The editor has its own button, and perhaps a newer text.
  if (status === "idle" && move.kind === "edit") return null;
  const onClick = () =>
    status === "idle"
      ? moverOf(session).start(move)
      : run(() => call("session.cancel", { sessionId: session.id }));
  const action = (
    <Button size="small" busy={busy} disabled={!online} onClick={onClick}>
      {status === "idle" ? t.goOn[move.kind] : t.stop}
    </Button>
  );
  return (
    <Dismissable session={session} tone="attention" icon={<Hourglass />} action={action}>
      {t.busy[status]}
    </Dismissable>
  );
}

/** It stays until the person has said something more. */
function Arrived({ session, phase }: { session: Session; phase: MovePhase & { name: "moved" } }) {
  const t = useStrings();
  const online = useOnline();
  const { move, moved, files } = phase;
  const lastRestore = useStore(session, (snapshot) => snapshot.lastRestore);
  const isPast = useStore(session, ({ entries }) =>
    entries.some(({ type, seq }) => type === "user/message" && seq > moved.session.seq),
  );
  const report =
    files && files.files.length + files.conflicts.length + files.warnings.length > 0 && files;
  const went = move.kind === "go" && moved.head !== moved.previousHead;
  if (isPast || !(went || report)) return null;
  const back = () => moverOf(session).start({ kind: "go", entry: moved.previousHead });
  return (
    <Dismissable session={session}>
      {went && (
        <p className={styles.went}>
          {t.went}
          <Button size="small" disabled={!online} onClick={back}>
            {t.return}
          </Button>
        </p>
      )}
      {report && (
        <RestoreReport
          session={session}
          {...(lastRestore ?? { restored: report })}
          canGoOn={move.kind === "go" || move.kind === "flip"}
        />
      )}
    </Dismissable>
  );
}
