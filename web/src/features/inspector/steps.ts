import type { AnyEvent, AssistantMessage, ToolResult } from "../../api/types";

/** One model request, and the calls that it led to. */
export interface Step {
  seq: number;
  message: AssistantMessage;
  results: ToolResult[];
}

export function stepsOf(entries: readonly AnyEvent[]): Step[] {
  const steps: Step[] = [];
  for (const { seq, type, data } of entries) {
    if (type === "assistant/message") steps.push({ seq, message: data, results: [] });
    else if (type === "tool/result") steps.at(-1)?.results.push(data);
  }
  return steps;
}
