import type { Nodes, PhrasingContent, Root } from "mdast";
import { gfmFromMarkdown } from "mdast-util-gfm";
import { mathFromMarkdown } from "mdast-util-math";
import { gfm } from "micromark-extension-gfm";
import { math } from "micromark-extension-math";
import type { Options } from "react-markdown";
import type { Processor } from "unified";
import { PATH_AND_LINE } from "./fileLinks";

const VERBATIM = new Set(["code", "inlineCode", "math", "inlineMath", "link", "image"]);

const MATHS = new RegExp(
  [
    /(?<=^[ \t]*)\\\[(?<display>(?:(?!\\\[)[\s\S])+?)\\\](?=[ \t]*$)/,
    /\\\((?<bracketed>(?:(?!\\\().)+?)\\\)/,
    // As in Pandoc, these dollars must hug the formula, which those of `$5 or $10` do not.
    // A number that a word follows is a price.
    /(?<![\\$\w])\$(?!\d[\d.,]* [a-z]{2,} )(?<dollared>[^\s${](?:[^$\n]*[^\s$\\/])?)\$(?![$\w({])/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gm",
);

/** `remark-gfm` and `remark-math` would also bring a writer of Markdown into the first load. */
function remarkSyntax(this: Processor) {
  Object.assign(this.data(), {
    micromarkExtensions: [gfm({ singleTilde: false }), math({ singleDollarTextMath: false })],
    fromMarkdownExtensions: [gfmFromMarkdown(), mathFromMarkdown()],
  });
}

function* walk(node: Nodes): Generator<Nodes> {
  yield node;
  if ("children" in node) for (const child of node.children) yield* walk(child);
}

/** Words, and none of the signs of a formula. */
function isProse(text: string): boolean {
  return !/[\\^={+]/.test(text) && /\s\p{L}{2}|\p{L}{2}\s|\p{Script=Han}/u.test(text);
}

/** Escapes each `$$` that is text, as in "echo $$ and kill $$". */
function withPlainDollars(source: string, tree: Root): string {
  let [result, done] = ["", 0];
  for (const node of walk(tree)) {
    const isBlock = node.type === "math";
    if (!isBlock && node.type !== "inlineMath") continue;
    const { start, end } = node.position ?? {};
    const written = source.slice(start?.offset, end?.offset);
    if (!isProse(isBlock ? (node.meta ?? "") : written)) continue;
    result +=
      source.slice(done, start?.offset) +
      written.replace(isBlock ? /^\$+/ : /^\$+|\$+$/g, (dollars) => "\\$".repeat(dollars.length));
    done = end?.offset ?? done;
  }
  return result + source.slice(done);
}

/** Reads the other ways in which models write maths as `$$`, except in code and links. */
function remarkMathsDelimiters(this: { parse(text: string): unknown }) {
  return (parsed: Root, file: { toString(): string }) => {
    const source = withPlainDollars(file.toString(), parsed);
    const tree = source === file.toString() ? parsed : (this.parse(source) as Root);
    const verbatim = [...walk(tree)].filter(({ type }) => VERBATIM.has(type));
    const rewritten = source.replace(MATHS, (whole, display, bracketed, dollared, start) => {
      const isVerbatim = verbatim.some(
        ({ position }) =>
          start < (position?.end.offset ?? 0) &&
          start + whole.length > (position?.start.offset ?? 0),
      );
      return isVerbatim ? whole : `$$${display ?? bracketed ?? dollared}$$`;
    });
    return rewritten === source ? tree : (this.parse(rewritten) as Root);
  };
}

/** HTML shows as the text it is, but for `<br>`: a table's cell has no other line break. */
function remarkHtmlAsText() {
  return (tree: Root) => {
    for (const parent of walk(tree)) {
      if (!("children" in parent)) continue;
      for (const [index, node] of parent.children.entries()) {
        if (node.type !== "html") continue;
        const text = { type: "text", value: node.value } as const;
        if (parent.type === "root") {
          parent.children[index] = { type: "paragraph", children: [text] };
        } else if (parent.type === "tableCell" && /^<br\s*\/?>$/i.test(node.value)) {
          parent.children[index] = { type: "break" };
        }
      }
    }
  };
}

/** A formula that is a whole paragraph is set as a display. */
function remarkLoneMaths() {
  return (tree: Root) => {
    for (const node of walk(tree)) {
      if (node.type !== "paragraph" || node.children.length !== 1) continue;
      const [only] = node.children;
      if (only?.type === "inlineMath" && only.data) {
        only.data.hProperties = { className: ["language-math", "math-display"] };
      }
    }
  };
}

/** A `path:line` in plain text becomes a link. */
function remarkFileLinks() {
  function linked(text: string): PhrasingContent[] {
    // Splitting by a pattern with a group puts the matches at the odd places.
    return text.split(PATH_AND_LINE).map((value, index) => {
      const node = { type: "text", value } as const;
      return index % 2 === 1 ? { type: "link", url: value, children: [node] } : node;
    });
  }
  return function visit(node: Nodes): void {
    if (!("children" in node) || node.type === "link" || node.type === "linkReference") return;
    const children: Nodes[] = node.children;
    children.forEach(visit);
    const replaced = children.flatMap<Nodes>((each) =>
      each.type === "text" ? linked(each.value) : each,
    );
    Object.assign(node, { children: replaced });
  };
}

export const PLUGINS: Options["remarkPlugins"] = [
  remarkSyntax,
  remarkMathsDelimiters,
  remarkLoneMaths,
  remarkHtmlAsText,
  remarkFileLinks,
];
