import { useCallback, useEffect, useRef } from "react";
import type { ReviewedFile, ReviewFile } from "../../../api/types";
import { LruCache } from "../../../components/markdown/lruCache";
import { type Query, useQuery } from "../../../components/useQuery";
import { call } from "../../../state";
import { useReview } from "./context";

const KEPT = 200;
const kept = new LruCache<ReviewedFile>(KEPT);

/** Requests take turns in these lanes, so a file that is scrolled past at once costs nothing. */
const lanes: Promise<unknown>[] = [Promise.resolve(), Promise.resolve(), Promise.resolve()];

function inTurn<Value>(request: () => Promise<Value>): Promise<Value> {
  const answer = Promise.resolve(lanes.shift()).then(request);
  lanes.push(answer.catch(() => {}));
  return answer;
}

/** A file that scrolls back into view has its diff, and so its height, at once. */
export function useFileDiff({ path, movedFrom, version }: ReviewFile): Query<ReviewedFile> {
  const { session, compare } = useReview();
  const isShown = useRef(true);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);

  const key = JSON.stringify([session.id, compare, path, version]);
  const fetch = useCallback(async () => {
    const request = async () => {
      if (!isShown.current) throw new Error("The file is out of view.");
      const diff = await call("review.diff", { sessionId: session.id, compare, path, movedFrom });
      return diff.version === version ? kept.keep(key, diff) : diff;
    };
    return kept.get(key) ?? inTurn(request);
  }, [key]);
  const query = useQuery(fetch);
  return { ...query, value: kept.get(key) ?? query.value };
}
