import { ignoreRestOfDoubleClick } from "./doubleClick";
import { showError, showUndo } from "./Toast";

type Undo = () => unknown;

/**
 * Does what a destructive click asks for, once, and then shows `message` with Undo. `remove` gives
 * the function that takes it back, as `callUndoably` does. `onChanged` follows either change.
 */
export async function undoably(
  message: string,
  remove: () => Undo | Promise<Undo>,
  onChanged?: () => void,
): Promise<void> {
  ignoreRestOfDoubleClick();
  const undo = await remove();
  onChanged?.();
  showUndo(message, async () => {
    try {
      await undo();
      onChanged?.();
    } catch (error) {
      showError(error);
    }
  });
}
