import type { Root } from "hast";
import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import type { LanguageFn } from "highlight.js";
import { createLowlight } from "lowlight";
import type { ReactNode } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";

const FOLDER = "/node_modules/highlight.js/es/languages";

const GRAMMARS = import.meta.glob<LanguageFn>(
  "/node_modules/highlight.js/es/languages/{bash,c,cmake,cpp,csharp,css,dart,diff,dockerfile,elixir,go,graphql,haskell,ini,java,javascript,json,julia,kotlin,latex,lua,makefile,markdown,nix,objectivec,perl,php,powershell,protobuf,python,r,ruby,rust,scala,scss,shell,sql,swift,typescript,xml,yaml}.js",
  { import: "default", exhaustive: true },
);

const OTHER_NAMES = {
  bash: ["sh", "zsh"],
  c: ["h"],
  cpp: ["c++", "cc", "hpp"],
  csharp: ["cs", "c#"],
  diff: ["patch"],
  dockerfile: ["docker"],
  go: ["golang"],
  ini: ["toml"],
  javascript: ["js", "jsx", "mjs", "cjs"],
  json: ["jsonc", "jsonl", "json5"],
  kotlin: ["kt"],
  latex: ["tex"],
  makefile: ["make"],
  markdown: ["md"],
  objectivec: ["objc"],
  powershell: ["ps1", "pwsh"],
  protobuf: ["proto"],
  python: ["py", "python3"],
  ruby: ["rb"],
  rust: ["rs"],
  shell: ["console"],
  typescript: ["ts", "tsx"],
  xml: ["html", "svg", "vue", "svelte"],
  yaml: ["yml"],
};

const lowlight = createLowlight();

interface Grammar {
  highlight(code: string): Root;
}

type Highlighter = (code: string) => ReactNode;

/** Fetches one language's grammar. Null for a language that has none. */
export async function loadGrammar(language: string): Promise<Grammar | null> {
  const [name = language] =
    Object.entries(OTHER_NAMES).find(([, others]) => others.includes(language)) ?? [];
  const grammar = await GRAMMARS[`${FOLDER}/${name}.js`]?.();
  if (!grammar) return null;
  lowlight.register(name, grammar);
  return { highlight: (code) => lowlight.highlight(name, code) };
}

export async function loadHighlighter(language: string): Promise<Highlighter | null> {
  const grammar = await loadGrammar(language);
  return grammar && ((code) => toJsxRuntime(grammar.highlight(code), { Fragment, jsx, jsxs }));
}
