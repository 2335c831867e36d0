import { useStore } from "../../state";
import { theme } from "../../state/preferences";
import { Store } from "../../state/store";
import { CopyButton } from "../CopyButton";
import { CodeBlock } from "./CodeBlock";
import styles from "./CodeBlock.module.css";
import { onDemand } from "./onDemand";
import { useStrings } from "./strings";

/** Below this its labels cannot be read, so it scrolls instead. */
const SMALLEST_SCALE = 0.7;

const darkQuery = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = new Store(darkQuery.matches);
darkQuery.addEventListener("change", () => systemIsDark.set(darkQuery.matches));

const useDrawing = onDemand(async (key) => {
  const [source, dark] = JSON.parse(key);
  return (await import("./drawing")).draw(source, dark);
});

/** A Mermaid diagram. Shows the source until it is drawn, and where it cannot be. */
export function Diagram({ source }: { source: string }) {
  const t = useStrings();
  const chosen = useStore(theme);
  const dark = useStore(systemIsDark, (system) =>
    chosen === "system" ? system : chosen === "dark",
  );
  const drawing = useDrawing(JSON.stringify([source, dark]));
  if (!drawing) {
    const caption = drawing === null ? t.brokenDiagram : "mermaid";
    return <CodeBlock code={source} language="" caption={caption} />;
  }
  return (
    <div className={styles.block}>
      <div className={styles.bar}>
        <span>mermaid</span>
        <CopyButton text={source} label={t.copyCode} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <div className={styles.canvas} tabIndex={0}>
        <img
          className={styles.diagram}
          style={{ minWidth: (drawing.width ?? 0) * SMALLEST_SCALE }}
          alt={`${t.diagram}: ${source}`}
          {...drawing}
        />
      </div>
    </div>
  );
}
