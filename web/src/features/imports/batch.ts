import { hasCode, messageOf } from "../../api/errors";
import type { ImportReport } from "../../api/types";
import { call } from "../../state";
import { Store } from "../../state/store";

interface Batch {
  phase: "idle" | "running" | "stopping";
  total: number;
  /** By path. */
  reports: ReadonlyMap<string, ImportReport>;
  errors: ReadonlyMap<string, string>;
}

/** The latest run of imports. It lives outside React, so it goes on while other pages are shown. */
export const batch = new Store<Batch>({
  phase: "idle",
  total: 0,
  reports: new Map(),
  errors: new Map(),
});

export async function importEach(paths: string[]): Promise<void> {
  batch.set({ phase: "running", total: paths.length, reports: new Map(), errors: new Map() });
  for (const path of paths) {
    if (batch.get().phase === "stopping") break;
    try {
      const report = await call("import.run", { path });
      batch.patch({ reports: new Map(batch.get().reports).set(path, report) });
    } catch (error) {
      batch.patch({ errors: new Map(batch.get().errors).set(path, messageOf(error)) });
      if (hasCode(error, "unreachable") || hasCode(error, "storage")) break;
    }
  }
  batch.patch({ phase: "idle" });
}

/** Stops after the file that is being imported. */
export function stop(): void {
  batch.patch({ phase: "stopping" });
}
