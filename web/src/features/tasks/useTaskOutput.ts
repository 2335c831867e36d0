import { useEffect, useState } from "react";
import { messageOf } from "../../api/errors";
import type { Task } from "../../api/types";
import { call, useOnline } from "../../state";

const REFRESH_MS = 500;
const WHOLE_UP_TO_BYTES = 100_000;

/** Reads on from where it stopped. Of a long output it gives only the end. */
function readerOf(sessionId: string, taskId: string): () => Promise<string> {
  let text = "";
  let offset = 0;
  return async () => {
    if (offset <= WHOLE_UP_TO_BYTES) {
      const piece = await call("task.output", { sessionId, taskId, offset });
      text += piece.text;
      offset = piece.nextOffset ?? offset;
    }
    if (offset <= WHOLE_UP_TO_BYTES) return text;
    return (await call("task.output", { sessionId, taskId })).text;
  };
}

/** A task's output is not streamed, so this asks for it while the task runs and is looked at. */
export function useTaskOutput(sessionId: string, { taskId, state }: Task) {
  const online = useOnline();
  const [output, setOutput] = useState<{ text?: string; error?: string }>({});
  useEffect(() => {
    const read = readerOf(sessionId, taskId);
    let wanted = online;
    async function refresh() {
      if (!wanted) return;
      const next = await read().then(
        (text) => ({ text }),
        (error) => ({ error: messageOf(error) }),
      );
      if (wanted) setOutput(next);
      // A hidden tab gets no animation frames, and so makes no requests.
      if (state === "running") setTimeout(() => requestAnimationFrame(refresh), REFRESH_MS);
    }
    void refresh();
    return () => {
      wanted = false;
    };
  }, [sessionId, taskId, state, online]);
  return output;
}
