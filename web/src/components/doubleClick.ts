/**
 * Call it from a click that takes its own button away. The second half of a double click would
 * otherwise press whatever has moved into that place.
 */
export function ignoreRestOfDoubleClick(): void {
  addEventListener("click", swallowRepeat, { capture: true });
}

function swallowRepeat(event: MouseEvent): void {
  if (event.detail > 1) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    removeEventListener("click", swallowRepeat, { capture: true });
  }
}
