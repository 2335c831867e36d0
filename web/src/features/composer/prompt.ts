import type { Attachment } from "../../api/types";
import { type Attached, contentOf } from "./attachments";

/** What a person has written. It is small and plain, so it can be kept in `localStorage`. */
export interface Prompt {
  text: string;
  attachments: readonly Attached[];
}

export const EMPTY_PROMPT: Prompt = { text: "", attachments: [] };

export function isBlank({ text, attachments }: Prompt): boolean {
  return text.trim() === "" && attachments.length === 0;
}

/** The prompt as `session.prompt` takes it. */
export async function payloadOf({ text, attachments }: Prompt) {
  const load = async (one: Attached): Promise<Attachment> => ({
    name: one.name,
    data: await contentOf(one),
  });
  return { text, attachments: await Promise.all(attachments.map(load)) };
}
