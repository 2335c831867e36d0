import type { Summary } from "../../api/types";
import { call, host } from "../../state";
import { withoutMarks } from "./snippet";

export const PAGE = 50;
/** The most that the host gives. */
const MOST_MESSAGES = 1000;

export interface Found {
  session: Summary;
  time: number;
  /** The matching message, where it was not the title that matched. */
  message?: { seq: number; snippet: string; offBranch: boolean };
}

export function wordsOf(query: string): string[] {
  return query.toLowerCase().split(/\s+/).filter(Boolean);
}

/** Sessions by title, then messages. With no words, the latest sessions. */
export async function find(
  query: string,
  count: number,
): Promise<{ results: Found[]; hasMore: boolean }> {
  const limit = Math.min(count + 1, MOST_MESSAGES);
  const words = wordsOf(query);
  const { hits } = words.length > 0 ? await call("session.search", { query, limit }) : { hits: [] };
  const { sessions, byId } = host.list.get();
  const titles = sessions
    .filter(({ title }) => words.every((word) => title.toLowerCase().includes(word)))
    .map((session) => ({ session, time: session.updatedAt }));
  const messages = hits.flatMap(({ sessionId, type, seq, snippet, time, offBranch }) => {
    const session = byId.get(sessionId);
    const shown = type === "assistant/message" ? withoutMarks(snippet) : snippet;
    return session && type.endsWith("/message")
      ? { session, time, message: { seq, snippet: shown, offBranch } }
      : [];
  });
  const all = [...titles, ...messages];
  return { results: all.slice(0, count), hasMore: all.length > count || hits.length > count };
}
