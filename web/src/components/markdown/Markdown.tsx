import type { Element } from "hast";
import { Image } from "lucide-react";
import {
  type ComponentProps,
  createContext,
  memo,
  type ReactElement,
  use,
  useDeferredValue,
  useMemo,
} from "react";
import ReactMarkdown, {
  type Components,
  defaultUrlTransform,
  type ExtraProps,
} from "react-markdown";
import { classes } from "../classes";
import { splitBlocks } from "./blocks";
import { CodeBlock } from "./CodeBlock";
import { Diagram } from "./Diagram";
import { fileInCode, fileInUrl, LocalFiles } from "./fileLinks";
import { LruCache } from "./lruCache";
import styles from "./Markdown.module.css";
import { Maths } from "./Maths";
import { PLUGINS } from "./plugins";
import { useStrings } from "./strings";

type Props<Tag extends keyof Components> = ComponentProps<Tag> & ExtraProps;

const BLOCKS_KEPT = 2_000;

/** Anything else would run code, or lead to a page of this app. */
const SAFE_URL = /^(https?:\/\/|mailto:)/i;

/** Whether the block is still being written. */
const Growing = createContext(false);
const InLink = createContext(false);

interface MarkdownProps {
  text: string;
  streaming?: boolean;
  className?: string;
}

export function Markdown({ text, streaming = false, className }: MarkdownProps) {
  // Deferred, so that a key press comes before the next words of a reply.
  const shown = useDeferredValue(text);
  const blocks = useMemo(() => splitBlocks(shown), [shown]);
  return (
    <div className={classes(styles.markdown, className)}>
      {blocks.map((block, index) => (
        <Block key={index} text={block} growing={streaming && index === blocks.length - 1} />
      ))}
    </div>
  );
}

const Block = memo(function Block({ text, growing }: { text: string; growing: boolean }) {
  return <Growing value={growing}>{growing ? parse(text) : parseOnce(text)}</Growing>;
});

/** `ReactMarkdown` uses no hooks, so its result can be had by calling it, and kept. */
function parse(text: string): ReactElement {
  return ReactMarkdown({
    children: text,
    remarkPlugins: PLUGINS,
    components: COMPONENTS,
    urlTransform,
  });
}

/** The default would take `app.py:12` for an address of an unknown scheme, and drop it. */
function urlTransform(url: string): string {
  return fileInUrl(url) ? url : defaultUrlTransform(url);
}

const parsed = new LruCache<ReactElement>(BLOCKS_KEPT);

/** Parsing is most of the cost of a row that scrolls back into view. */
function parseOnce(text: string): ReactElement {
  return parsed.keep(text, parsed.get(text) ?? parse(text));
}

function Link({ href = "", children }: Props<"a">) {
  const [files, place] = [use(LocalFiles), fileInUrl(href)];
  if (files && place && !use(InLink)) {
    return (
      <files.Link place={place}>
        <InLink value>{children}</InLink>
      </files.Link>
    );
  }
  if (use(InLink) || !SAFE_URL.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      <InLink value>{children}</InLink>
    </a>
  );
}

/** Loading a remote image would tell its host whatever the model put in the address. */
function ImageLink({ src = "", alt }: Props<"img">) {
  const [files, place] = [use(LocalFiles), fileInUrl(src)];
  const link = (
    <Link href={src}>
      <Image className={styles.imageMark} />
      {alt || src}
    </Link>
  );
  if (!files || !place || use(InLink)) return link;
  return <files.Picture path={place.path} alt={alt || place.path} fallback={link} />;
}

function contentOf(code: Element | undefined) {
  const names = String(code?.properties.className ?? "").split(",");
  const [child] = code?.children ?? [];
  return {
    text: child?.type === "text" ? child.value.replace(/\n$/, "") : "",
    language: names[0]?.replace("language-", "").toLowerCase() ?? "",
    display: names.includes("math-display"),
  };
}

function Fenced({ node }: Props<"pre">) {
  const growing = use(Growing);
  const { text, language } = contentOf(node?.children[0] as Element);
  if (language === "math") return <Maths source={text} display />;
  if (language === "mermaid" && !growing) return <Diagram source={text} />;
  return <CodeBlock code={text} language={language} growing={growing} />;
}

function InlineCode({ node }: Props<"code">) {
  const { text, language, display } = contentOf(node);
  if (language === "math") return <Maths source={text} display={display} />;
  const code = <code className={styles.inline}>{text}</code>;
  const [files, place] = [use(LocalFiles), fileInCode(text)];
  return files && place && !use(InLink) ? <files.Link place={place}>{code}</files.Link> : code;
}

function Table({ children }: Props<"table">) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <div className={styles.table} tabIndex={0}>
      <table>{children}</table>
    </div>
  );
}

function TaskMark({ checked }: Props<"input">) {
  const t = useStrings();
  const label = t.todoState[checked ? "done" : "pending"];
  return <input type="checkbox" checked={checked} disabled aria-label={label} />;
}

const COMPONENTS: Components = {
  a: Link,
  img: ImageLink,
  pre: Fenced,
  code: InlineCode,
  table: Table,
  input: TaskMark,
  // The page's own title is its only first-level heading.
  h1: ({ children }) => <h2 className={styles.title}>{children}</h2>,
};
