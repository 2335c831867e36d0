import type { ComponentProps } from "react";
import { useOnline } from "../state";
import { Button, IconButton } from "./Button";
import { useAction } from "./useAction";

interface ActionProps {
  /** A request to the host. If it rejects, a toast says why. */
  action(): Promise<unknown>;
  disabled?: boolean;
}

function useActionProps<Props extends ActionProps>({ action, disabled, ...rest }: Props) {
  const online = useOnline();
  const { busy, run } = useAction();
  return { ...rest, busy, disabled: disabled || !online, onClick: () => run(action) };
}

/** Shows a spinner until its action has ended, and is disabled while the host is out of reach. */
export function ActionButton(props: ActionProps & ComponentProps<typeof Button>) {
  return <Button {...useActionProps(props)} />;
}

/** An `ActionButton` that is only an icon. */
export function ActionIconButton(props: ActionProps & ComponentProps<typeof IconButton>) {
  return <IconButton {...useActionProps(props)} />;
}
