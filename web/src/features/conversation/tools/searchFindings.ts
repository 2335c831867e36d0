import type { ToolResult } from "../../../api/types";

/** An entry as `features/web_search/report.py` writes it. */
const SOURCE = /^\d+\. (.*)\n {3}(https?:\/\/\S+)(?:\n {3}> (.*))?$/;

export interface Source {
  title: string;
  url: string;
  excerpt: string;
}

/** The sources of a web search, and the rest of its result, such as a summary. */
export function searchFindings(result: ToolResult | undefined) {
  const sources: Source[] = [];
  const rest: string[] = [];
  for (const part of result?.name === "web_search" ? result.text.split("\n\n") : []) {
    const [, title = "", url, excerpt = ""] = SOURCE.exec(part) ?? [];
    if (url) sources.push({ title, url, excerpt });
    else rest.push(part.replace(/^> /gm, ""));
  }
  return { sources, rest: rest.join("\n\n") };
}
