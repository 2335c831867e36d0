import { useLayoutEffect, useRef } from "react";
import styles from "./Markdown.module.css";
import { onDemand } from "./onDemand";

const useTypesetter = onDemand(() => import("./typesetter"));

/** Shows the source until KaTeX has loaded, and where it cannot read it. */
export function Maths({ source, display }: { source: string; display: boolean }) {
  const target = useRef<HTMLSpanElement>(null);
  const typesetter = useTypesetter("katex");
  useLayoutEffect(() => {
    if (target.current && !typesetter?.typeset(source, target.current, display)) {
      target.current.textContent = source;
    }
  }, [typesetter, source, display]);
  return <span ref={target} className={display ? styles.formula : styles.inlineFormula} />;
}
