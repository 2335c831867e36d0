import { createContext, use } from "react";
import type { Comparison, ReviewFile } from "../../../api/types";
import type { Session } from "../../../state/session";

/** What all the files of one review share. */
export interface ReviewScope {
  session: Session;
  compare: Comparison;
  isSplit: boolean;
  /** Reverts the whole file, or with `hunk` a part. `version` is the one that the person saw. */
  revert(file: ReviewFile, version: string, hunk?: number): void;
}

export const ReviewContext = createContext<ReviewScope | null>(null);

export function useReview(): ReviewScope {
  const scope = use(ReviewContext);
  if (!scope) throw new Error("A diff was rendered outside a review.");
  return scope;
}
