import { call } from "../../state";
import { NATIVE_AGENT } from "../agents";

/** A provider's model, or one of another agent's own. */
export interface ModelChoice {
  id: string;
  name?: string;
  description?: string;
  contextWindow?: number | null;
}

export interface ModelChoices {
  models: ModelChoice[];
  /** By whoever could not be asked. */
  errors: Record<string, string>;
}

export async function listModelsOf(agent: string, cwd: string): Promise<ModelChoices> {
  if (agent === NATIVE_AGENT) return call("model.list", {});
  return { models: (await call("agent.models", { agent, cwd })).models, errors: {} };
}
