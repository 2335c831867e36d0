import { ArrowDown, ArrowLeft, ArrowRight, ArrowUp } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Button } from "../../components/Button";
import { IS_TOUCH } from "../../components/device";
import { Notice } from "../../components/Notice";
import { useStore } from "../../state";
import { Screen } from "./screen";
import { useStrings } from "./strings";
import styles from "./terminal.module.css";

const ARROWS = [
  { name: "left", letter: "D", Icon: ArrowLeft },
  { name: "down", letter: "B", Icon: ArrowDown },
  { name: "up", letter: "A", Icon: ArrowUp },
  { name: "right", letter: "C", Icon: ArrowRight },
] as const;

interface TerminalViewProps {
  sessionId: string;
  terminalId: string;
  /** Replaces a terminal that has ended. */
  onRestart(): void;
}

export function TerminalView({ sessionId, terminalId, onRestart }: TerminalViewProps) {
  const element = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  useEffect(() => {
    if (!element.current) return;
    const opened = new Screen(element.current, { sessionId, terminalId });
    setScreen(opened);
    opened.focus();
    return () => opened.close();
  }, [sessionId, terminalId]);
  return (
    <>
      {screen && <Status screen={screen} onRestart={onRestart} />}
      <div className={styles.frame}>
        <div ref={element} className={styles.screen} />
      </div>
      {screen && IS_TOUCH && <Keys screen={screen} />}
    </>
  );
}

function Status({ screen, onRestart }: { screen: Screen; onRestart(): void }) {
  const t = useStrings();
  const phase = useStore(screen.connection.phase);
  if (phase.name === "connecting" || phase.name === "live") return null;
  if (phase.name === "lost") return <Notice>{t.lost}</Notice>;
  const restart = (
    <Button size="small" onClick={onRestart}>
      {t.restart}
    </Button>
  );
  return (
    <Notice action={restart}>{phase.name === "exited" ? t.exited(phase.code) : t.gone}</Notice>
  );
}

/** What a phone's keyboard lacks. A press leaves the focus where it is, so the keyboard stays. */
function Keys({ screen }: { screen: Screen }) {
  const t = useStrings();
  const control = useStore(screen.control);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the buttons inside are what is pressed
    <div className={styles.keys} onMouseDown={(event) => event.preventDefault()}>
      <Button onClick={() => screen.type("\x1b")}>Esc</Button>
      <Button onClick={() => screen.type("\t")}>Tab</Button>
      <Button
        variant={control ? "primary" : "secondary"}
        aria-pressed={control}
        onClick={() => screen.control.set(!control)}
      >
        Ctrl
      </Button>
      {ARROWS.map(({ name, letter, Icon }) => (
        <Button
          key={name}
          aria-label={t[name]}
          icon={<Icon />}
          onClick={() => screen.arrow(letter)}
        />
      ))}
    </div>
  );
}
