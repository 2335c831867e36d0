import { hasCode } from "../../api/errors";
import type { Methods } from "../../api/types";
import { call } from "../../state";
import { navigate } from "../../state/router";
import { Saved } from "../../state/saved";
import {
  addToComposer,
  EMPTY_PROMPT,
  forgetAttachments,
  type Prompt,
  payloadOf,
  runCommand,
} from "../composer";

type Creation = Methods["session.create"]["payload"];

/** The first message, which survives a reload until it is sent. */
export const draft = new Saved<Prompt>("new-session", EMPTY_PROMPT);

/** Creates a session with `prompt`, which may be blank, and opens it. */
export async function start(creation: Creation, prompt: Prompt): Promise<void> {
  const sessionId = await create(creation, prompt);
  if (draft.get() === prompt) {
    draft.set(EMPTY_PROMPT);
    forgetAttachments(prompt.attachments);
  }
  navigate({ page: "session", sessionId });
}

/** Creates a session and runs the command there, where its answer or its refusal then shows. */
export async function startWithCommand(creation: Creation, prompt: Prompt): Promise<void> {
  const { sessionId } = await call("session.create", creation);
  addToComposer(sessionId, prompt.text, prompt.attachments);
  if (draft.get() === prompt) draft.set(EMPTY_PROMPT);
  navigate({ page: "session", sessionId });
  await runCommand(sessionId, prompt);
}

/** Like `start`, for an issue or a pull request. The prompt's text goes along with it. */
export function startFromForge(number: number): typeof start {
  return async (creation, prompt) => {
    const { sessionId } = await call("forge.start", { ...creation, number, prompt: prompt.text });
    if (prompt.attachments.length > 0) addToComposer(sessionId, "", prompt.attachments);
    if (draft.get() === prompt) draft.set(EMPTY_PROMPT);
    navigate({ page: "session", sessionId });
  };
}

async function create(creation: Creation, prompt: Prompt): Promise<string> {
  if (prompt.attachments.length === 0) {
    const text = prompt.text.trim() ? prompt.text : null;
    return (await call("session.create", { ...creation, prompt: text })).sessionId;
  }
  const payload = await payloadOf(prompt);
  const { sessionId } = await call("session.create", creation);
  try {
    await call("session.prompt", { sessionId, ...payload });
  } catch (error) {
    // Only a refusal proves that the session is empty.
    if (hasCode(error, "invalid") || hasCode(error, "limit")) {
      await call("session.delete", { sessionId });
    }
    throw error;
  }
  return sessionId;
}
