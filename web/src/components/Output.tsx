import { useLayoutEffect, useRef } from "react";
import { CopyButton } from "./CopyButton";
import styles from "./Output.module.css";

const NEAR_END_PX = 8;

interface OutputProps {
  text: string;
  /** It grows, so keep its end in view unless the person scrolls away. */
  live?: boolean;
}

/** Plain text in a box of bounded height. */
export function Output({ text, live = false }: OutputProps) {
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
        {text}
      </pre>
      <CopyButton className={styles.copy} text={text} />
    </div>
  );
}
