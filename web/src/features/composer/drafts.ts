import { SavedMap } from "../../state/saved";
import { Store } from "../../state/store";
import { useStore } from "../../state/useStore";
import { EMPTY_PROMPT, type Prompt } from "./prompt";

const drafts = new SavedMap<Prompt>("draft");

/** Names the session whose composer should take the focus. */
export const focusRequests = new Store<{ sessionId: string } | null>(null);

/** Names the session to which the person has just sent something. Its conversation then follows. */
export const lastSent = new Store<{ sessionId: string } | null>(null);

export function useDraft(sessionId: string): Prompt {
  return useStore(drafts, (all) => all.get(sessionId) ?? EMPTY_PROMPT);
}

export function changeDraft(sessionId: string, update: (prompt: Prompt) => Prompt): void {
  const draft = update(drafts.get().get(sessionId) ?? EMPTY_PROMPT);
  drafts.put(sessionId, draft.text === "" && draft.attachments.length === 0 ? null : draft);
}

/**
 * Adds a paragraph to what is written in a session's composer, open or not, and focuses it if it is
 * open. Nothing is sent.
 */
export function addToComposer(
  sessionId: string,
  text: string,
  attachments: Prompt["attachments"] = [],
): void {
  changeDraft(sessionId, (draft) => ({
    text: [draft.text.trimEnd(), text].filter(Boolean).join("\n\n"),
    attachments: [...draft.attachments, ...attachments],
  }));
  focusComposer(sessionId);
}

export function focusComposer(sessionId: string): void {
  focusRequests.set({ sessionId });
}
