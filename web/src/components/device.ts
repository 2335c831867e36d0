/** Whether the keyboard is likely to be on the screen, where there is no Shift+Enter. */
export const IS_TOUCH = matchMedia("(pointer: coarse)").matches;

/** There, ⌘ does what Ctrl does elsewhere. */
export const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);
