import { type ComponentType, createContext, type ReactNode } from "react";

/** A file, and perhaps some lines of it, counted from 1. */
export interface FilePlace {
  path: string;
  line?: number;
  lastLine?: number;
}

export interface FileParts {
  Link: ComponentType<{ place: FilePlace; children: ReactNode }>;
  Picture: ComponentType<{ path: string; alt: string; fallback: ReactNode }>;
}

/** How Markdown shows the files that it names. Without this they stay text. */
export const LocalFiles = createContext<FileParts | null>(null);

const LETTER = String.raw`[\w@+~./-]`;
const NAME = String.raw`(?:\.[A-Za-z]\w{0,9}|Makefile|Dockerfile)`;

/** As in `src/app.py:12`, `app.py:12:5` and `app.py:12-20`. Its one group is the whole. */
export const PATH_AND_LINE = new RegExp(
  String.raw`(?<!${LETTER})(${LETTER}{0,300}${NAME}:\d+(?:[:–-]\d+)?)(?!\w)`,
);

const LINES = /(?::(\d+)(?::\d+|[–-](\d+))?|#L(\d+)(?:C\d+)?(?:-L?(\d+)(?:C\d+)?)?)$/;
const ENDS_AS_FILE = new RegExp(`${NAME}$`);
const HOST_NAME = /^[^/]+\.(com|org|net|io|dev|ai|cn|local|localhost|internal|test)$/;
const SCHEME = /^([a-z][a-z\d+.-]*:|\/\/)/i;
const IMAGE = /\.(avif|bmp|gif|ico|jpe?g|png|svg|webp)$/i;

export function isImage(path: string): boolean {
  return IMAGE.test(path);
}

function placeOf(text: string): FilePlace | null {
  const lines = LINES.exec(text);
  const path = text.slice(0, lines?.index);
  if (!path || SCHEME.test(path) || HOST_NAME.test(path)) return null;
  if (!lines) return { path };
  // The other things that have a number after a colon are addresses and `tel:` links.
  if (!path.includes("/") && !ENDS_AS_FILE.test(path)) return null;
  const line = Number(lines[1] ?? lines[3]);
  return { path, line, lastLine: Number(lines[2] ?? lines[4] ?? line) };
}

/** The file that the address of a link or an image names, if it is not on the web. */
export function fileInUrl(url: string): FilePlace | null {
  try {
    return placeOf(decodeURI(url.replace(/^file:\/\/(?=\/)/, "").replace(/#(?!L\d).*/, "")));
  } catch {
    return null;
  }
}

/** Most inline code is no file, so this needs a line, a folder or an image's ending. */
export function fileInCode(code: string): FilePlace | null {
  const place = /[\s*<>{}"'=]/.test(code) ? null : placeOf(code);
  if (!place || !ENDS_AS_FILE.test(place.path)) return null;
  return place.line || place.path.includes("/") || /.\.(png|jpe?g)$/.test(code) ? place : null;
}
