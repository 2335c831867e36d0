import { useLayoutEffect, useRef } from "react";
import { CopyButton } from "./CopyButton";
import styles from "./Output.module.css";

const NEAR_END_PX = 8;

interface OutputProps {
  text: string;
  /** It grows, so keep its end in view unless the person scrolls away. */
  live?: boolean;
  /** A program printed it, so it shows as a terminal would leave it. Never for a file's text. */
  printed?: boolean;
}

/** A progress bar draws its line again after each `\r`. The last state is what remains. */
function lastStates(text: string): string {
  if (!text.includes("\r")) return text;
  return text
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");
}

/** Plain text in a box of bounded height. */
export function Output({ text, live = false, printed = false }: OutputProps) {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (live && text && atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [live, text]);
  return (
    <div className={styles.output}>
      <pre
        ref={box}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
        }}
      >
        {printed ? lastStates(text) : text}
      </pre>
      <CopyButton className={styles.copy} text={text} />
    </div>
  );
}
