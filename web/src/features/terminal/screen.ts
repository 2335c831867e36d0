import { FitAddon } from "@xterm/addon-fit";
import { type ITheme, Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { IS_APPLE } from "../../components/device";
import { theme } from "../../state/preferences";
import { Store } from "../../state/store";
import { Connection } from "./connection";

const SCROLLBACK_LINES = 10_000;

/** An xterm.js terminal that fills an element, follows the app's theme and shows one shell. */
export class Screen {
  readonly connection: Connection;
  /** The Ctrl key of the phone's key row, which holds for the next letter. */
  readonly control = new Store(false);
  private readonly terminal: Terminal;
  private readonly cleanUp: (() => void)[];

  constructor(element: HTMLElement, address: { sessionId: string; terminalId: string }) {
    const terminal = new Terminal({
      fontFamily: getComputedStyle(element).fontFamily,
      fontSize: 13,
      scrollback: SCROLLBACK_LINES,
      // Programs choose their colours for a dark background.
      minimumContrastRatio: 4.5,
      theme: coloursOf(element),
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(element);
    fit.fit();
    this.terminal = terminal;
    this.connection = new Connection(terminal, address);

    terminal.onData((text) => this.connection.send(bytesOf(this.withControl(text))));
    terminal.onBinary((bytes) => this.connection.send(bytes));
    terminal.onResize(() => this.connection.claimSize());
    terminal.textarea?.addEventListener("focus", () => this.connection.claimSize());
    terminal.attachCustomKeyEventHandler((event) => !this.isForBrowser(event));

    const sizes = new ResizeObserver(() => fit.fit());
    sizes.observe(element);
    const system = matchMedia("(prefers-color-scheme: dark)");
    const recolour = () =>
      requestAnimationFrame(() => {
        terminal.options.theme = coloursOf(element);
      });
    system.addEventListener("change", recolour);
    this.cleanUp = [
      () => sizes.disconnect(),
      () => system.removeEventListener("change", recolour),
      theme.subscribe(recolour),
    ];
    this.connection.claimSize();
  }

  focus(): void {
    this.terminal.focus();
  }

  type(text: string): void {
    this.terminal.input(text);
  }

  /** `letter` is A for up, B for down, C for right and D for left. */
  arrow(letter: string): void {
    this.type(`\x1b${this.terminal.modes.applicationCursorKeysMode ? "O" : "["}${letter}`);
  }

  close(): void {
    for (const undo of this.cleanUp) undo();
    this.connection.close();
    this.terminal.dispose();
  }

  private withControl(text: string): string {
    if (!this.control.get() || !/^[a-z@[\\\]^_ ]$/i.test(text)) return text;
    this.control.set(false);
    return String.fromCharCode(text.charCodeAt(0) & 0x1f);
  }

  /** Copying a selection, pasting, and the shortcut by which the keyboard leaves the terminal. */
  private isForBrowser({ ctrlKey, altKey, key }: KeyboardEvent): boolean {
    if (IS_APPLE || !ctrlKey || altKey) return false;
    return key === "v" || key === "j" || (key === "c" && this.terminal.hasSelection());
  }
}

function bytesOf(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

function coloursOf(element: HTMLElement): ITheme {
  const { color, backgroundColor, outlineColor } = getComputedStyle(element);
  return {
    foreground: color,
    background: backgroundColor,
    cursor: color,
    cursorAccent: backgroundColor,
    selectionBackground: outlineColor,
  };
}
