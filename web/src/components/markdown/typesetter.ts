import katex from "katex";
import "katex/dist/katex.min.css";

/** False if the source is not valid. */
export function typeset(source: string, target: HTMLElement, displayMode: boolean): boolean {
  try {
    katex.render(source, target, { displayMode, strict: "ignore", trust: false, maxSize: 20 });
    return true;
  } catch {
    return false;
  }
}
