import { SquareTerminal } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useAction } from "../../components/useAction";
import { Choice } from "./Choice";
import { nearCommands, parseCommand, parseShellCommand } from "./completion";
import { PromptBox } from "./PromptBox";
import type { Sending } from "./PromptText";
import { useStrings } from "./strings";
import { listCommands } from "./useSuggestions";

interface PromptFormProps extends Omit<ComponentProps<typeof PromptBox>, "onSubmit"> {
  /** The prompt is for the model. If this rejects, a toast says why. */
  onMessage(sending: Sending): unknown;
  /** The prompt is a slash command that exists, or a `!` command. */
  onCommand(): unknown;
  children?: ReactNode;
}

/** The one composer: a `PromptBox` that tells commands from messages, and asks when in doubt. */
export function PromptForm({ onMessage, onCommand, ...box }: PromptFormProps) {
  const t = useStrings();
  const { busy, run } = useAction();
  const { text } = box.value;
  const isShell = parseShellCommand(text) !== null;
  const [unknown, setUnknown] = useState<{ text: string; name: string; near: string[] }>();

  async function submit(sending: Sending) {
    if (isShell) return onCommand();
    const name = parseCommand(text)?.name;
    if (name === undefined) return onMessage(sending);
    const commands = await listCommands(box.to);
    if (commands.some((command) => command.name === name)) return onCommand();
    setUnknown({ text, name, near: nearCommands(commands, name) });
  }

  function correct(wrong: string, name: string) {
    box.onChange((prompt) => ({ ...prompt, text: `/${name}${text.slice(wrong.length + 1)}` }));
    document.querySelector<HTMLElement>("[data-composer] textarea")?.focus();
  }

  function sendAnyway() {
    setUnknown(undefined);
    void run(async () => onMessage("queue"));
  }

  return (
    <>
      {unknown?.text === text && (
        <Choice question={t.noCommand(unknown.name, unknown.near.length > 0)}>
          {unknown.near.map((name) => (
            <Button
              key={name}
              size="small"
              variant="primary"
              onClick={() => correct(unknown.name, name)}
            >
              /{name}
            </Button>
          ))}
          <Button size="small" disabled={box.disabled} onClick={sendAnyway}>
            {t.sendAsMessage}
          </Button>
        </Choice>
      )}
      {isShell && <Notice icon={<SquareTerminal />}>{t.shellHint}</Notice>}
      <PromptBox
        {...box}
        busy={busy || box.busy}
        onSubmit={(sending) => run(() => submit(sending))}
      />
    </>
  );
}
