import { randomId } from "../../api/client";
import { hasCode, messageOf } from "../../api/errors";
import type { Delivery } from "../../api/types";
import { showError } from "../../components/Toast";
import { call, host } from "../../state";
import { route, sessionIdIn } from "../../state/router";
import { SavedMap } from "../../state/saved";
import { forgetAttachments } from "./attachments";
import { addToComposer } from "./drafts";
import { type Prompt, payloadOf } from "./prompt";

/** For a request that is lost although the stream is live. */
const RETRY_MS = 5_000;

export interface Outgoing {
  /** The host takes a key once, so any tab may send the message any number of times. */
  key: string;
  sessionId: string;
  prompt: Prompt;
  delivery: Delivery;
  writtenAt: number;
  /** Why the host did not take it. It then waits for the person. */
  refusal: string | null;
}

/** Messages that the host has not acknowledged. They outlive the page. */
export const outbox = new SavedMap<Outgoing>("outbox");

const flushing = new Set<string>();

/** Stores the message in this browser, and sends it until the host takes or refuses it. */
export function send(sessionId: string, prompt: Prompt, delivery: Delivery): void {
  retry({ key: randomId(), sessionId, prompt, delivery, writtenAt: Date.now(), refusal: null });
}

export function retry(message: Outgoing): void {
  outbox.put(message.key, { ...message, refusal: null });
  void flush(message.sessionId);
}

/** Returns the function that puts it back. */
export function withdraw(message: Outgoing): () => void {
  outbox.put(message.key, null);
  return () => {
    outbox.put(message.key, message);
    void flush(message.sessionId);
  };
}

function discard({ key, prompt }: Outgoing): void {
  outbox.put(key, null);
  forgetAttachments(prompt.attachments);
}

/** Only for a refused message: any other may have arrived. */
export function takeBack({ key, sessionId, prompt }: Outgoing): void {
  addToComposer(sessionId, prompt.text, prompt.attachments);
  outbox.put(key, null);
}

/** Oldest first. */
export function outgoingOf(all: ReadonlyMap<string, Outgoing>, sessionId: string): Outgoing[] {
  return [...all.values()]
    .filter((message) => message.sessionId === sessionId)
    .sort((a, b) => a.writtenAt - b.writtenAt);
}

/** One message at a time, so that they arrive in order. */
async function flush(sessionId: string): Promise<void> {
  if (flushing.has(sessionId)) return;
  flushing.add(sessionId);
  const next = () => outgoingOf(outbox.get(), sessionId).find(({ refusal }) => refusal === null);
  for (let message = next(); message; message = next()) {
    if (await deliver(message)) continue;
    setTimeout(flushAll, RETRY_MS);
    break;
  }
  flushing.delete(sessionId);
}

/** False if the host has neither taken nor refused it. */
async function deliver(message: Outgoing): Promise<boolean> {
  const { key, sessionId, prompt, delivery } = message;
  try {
    await call("session.prompt", { sessionId, key, delivery, ...(await payloadOf(prompt)) });
    discard(message);
  } catch (error) {
    if (hasCode(error, "unreachable") || hasCode(error, "unauthorized")) return false;
    if (outbox.get().has(key)) outbox.put(key, { ...message, refusal: messageOf(error) });
    if (sessionIdIn(route.get()) !== sessionId) showError(error);
  }
  return true;
}

function flushAll(): void {
  if (host.connection.get().status !== "live") return;
  for (const { sessionId } of outbox.get().values()) void flush(sessionId);
}

host.connection.subscribe(flushAll);
flushAll();
