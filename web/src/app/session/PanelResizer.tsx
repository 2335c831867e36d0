import type { KeyboardEvent, PointerEvent } from "react";
import styles from "./SessionPage.module.css";
import { useStrings } from "./strings";

const [NARROWEST, WIDEST] = [25, 80];
const STEPS: Record<string, number> = { ArrowLeft: 5, ArrowRight: -5 };

interface PanelResizerProps {
  /** The panel's part of the page's width, in per cent. */
  share: number;
  onChange(share: number): void;
}

/** The left edge of a panel, which the pointer and the arrow keys move. */
export function PanelResizer({ share, onChange }: PanelResizerProps) {
  const t = useStrings();
  const resize = (wanted: number) => onChange(Math.min(Math.max(wanted, NARROWEST), WIDEST));

  function drag({ currentTarget, pointerId, clientX }: PointerEvent<HTMLElement>) {
    const page = currentTarget.closest(`.${styles.page}`)?.getBoundingClientRect();
    if (page && currentTarget.hasPointerCapture(pointerId)) {
      resize(((page.right - clientX) / page.width) * 100);
    }
  }

  return (
    <hr
      className={styles.resizer}
      aria-label={t.resizePanel}
      aria-orientation="vertical"
      aria-valuenow={Math.round(share)}
      aria-valuemin={NARROWEST}
      aria-valuemax={WIDEST}
      tabIndex={0}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={drag}
      onKeyDown={({ key }: KeyboardEvent) => key in STEPS && resize(share + (STEPS[key] ?? 0))}
    />
  );
}
