import { useState } from "react";
import { showError } from "./Toast";

/** `run` does something slow, with `busy` set meanwhile. It toasts a failure and gives false. */
export function useAction() {
  const [busy, setBusy] = useState(false);

  async function run(action: () => Promise<unknown>): Promise<boolean> {
    setBusy(true);
    try {
      await action();
      return true;
    } catch (error) {
      showError(error);
      return false;
    } finally {
      setBusy(false);
    }
  }

  return { busy, run };
}
