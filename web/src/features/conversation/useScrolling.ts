import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";
import type { VirtualizerHandle } from "virtua";
import type { Session } from "../../state/session";
import { lastSent } from "../composer";
import { memoryOf } from "./viewMemory";

/** Scroll positions are fractional, and heights are not. */
const AT_BOTTOM_PX = 2;
/** The bottom of a reply that grows is hard to hit exactly. */
const NEAR_BOTTOM_PX = 32;
/** How long after a gesture the scrolling that follows counts as the person's own. */
const GESTURE_MS = 1_000;
/** How long the list goes on adjusting after its rows have changed. */
const SETTLING_MS = 200;
const GESTURES = ["wheel", "touchmove", "pointerdown", "keydown"];
const ABOVE_SHOWN_ROW_PX = 80;

function distanceToBottom({ scrollHeight, scrollTop, clientHeight }: Element): number {
  return scrollHeight - scrollTop - clientHeight;
}

/**
 * Keeps the bottom in view for as long as the person stays there, and their place when older rows
 * arrive or they come back from another session. `first` is the key of the first row.
 */
export function useScrolling(session: Session, first: string | undefined) {
  const memory = memoryOf(session);
  const [left] = useState(memory.position?.first === first ? memory.position : undefined);
  const scroller = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const [following, showFollowing] = useState(left?.following ?? true);
  // Scrolling and resizing come in the same frame, and cannot wait for a render between them.
  const now = useRef({ following, offset: 0, first }).current;

  const last = useRef({ gestureAt: -Infinity, resizeAt: -Infinity }).current;

  const setFollowing = useCallback(
    (value: boolean) => {
      now.following = value;
      showFollowing(value);
    },
    [now],
  );

  const scrollTo = useCallback(
    (offset: number | "bottom") => {
      const element = scroller.current;
      if (!element) return;
      element.scrollTop = offset === "bottom" ? element.scrollHeight : offset;
      now.offset = element.scrollTop;
    },
    [now],
  );

  useLayoutEffect(() => {
    now.first = first;
  });

  useLayoutEffect(() => {
    const handle = list.current;
    scrollTo(left && !left.following ? left.offset : "bottom");
    return () => {
      memory.position = handle ? { ...now, sizes: handle.cache } : undefined;
    };
  }, [memory, left, now, scrollTo]);

  // With nothing new on its way, a fold opens downwards and its line stays under the pointer.
  useEffect(
    () =>
      memory.opened.subscribe(() => {
        if (session.get().summary?.status !== "running") now.following = false;
      }),
    [memory, session, now],
  );

  useEffect(() => {
    const listening = new AbortController();
    const note = () => {
      last.gestureAt = performance.now();
    };
    for (const type of GESTURES) {
      scroller.current?.addEventListener(type, note, { passive: true, signal: listening.signal });
    }
    return () => listening.abort();
  }, [last]);

  /** A row that shrinks or goes moves the view up too, and that must not end the following. */
  function isMovedByLayout(element: Element, moved: number): boolean {
    // A long jump with no gesture is the browser's doing, as when it finds a word in the page.
    if (-moved > element.clientHeight) return false;
    const time = performance.now();
    const isHandled = time - last.gestureAt < GESTURE_MS || element.matches(":active");
    return !isHandled && time - last.resizeAt < SETTLING_MS;
  }

  function onScroll() {
    const element = scroller.current;
    if (!element) return;
    const distance = distanceToBottom(element);
    const moved = element.scrollTop - now.offset;
    now.offset = element.scrollTop;
    if (distance <= (moved > 0 ? NEAR_BOTTOM_PX : AT_BOTTOM_PX)) setFollowing(true);
    else if (now.following && isMovedByLayout(element, moved)) scrollTo("bottom");
    else if (moved < 0) setFollowing(false);
  }

  function onResize() {
    last.resizeAt = performance.now();
    if (now.following) scrollTo("bottom");
    else if (scroller.current) setFollowing(distanceToBottom(scroller.current) <= AT_BOTTOM_PX);
  }

  const showBottom = useCallback(() => {
    setFollowing(true);
    scrollTo("bottom");
  }, [setFollowing, scrollTo]);

  useEffect(
    () =>
      lastSent.subscribe(() => {
        if (lastSent.get()?.sessionId === session.id) showBottom();
      }),
    [session, showBottom],
  );

  const showRow = useCallback(
    (index: number, above = ABOVE_SHOWN_ROW_PX) => {
      last.gestureAt = performance.now();
      setFollowing(false);
      list.current?.scrollToIndex(index, { offset: -above });
    },
    [setFollowing, last],
  );

  const listProps = { ref: list, cache: left?.sizes, shift: first !== now.first };
  return { scroller, listProps, following, onScroll, onResize, showBottom, showRow };
}
