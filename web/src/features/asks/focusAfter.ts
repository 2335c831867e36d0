import { IS_TOUCH } from "../../components/device";

/**
 * Moves the focus on from a card that is being answered: to the next card, or else to the message
 * box or the page. It lands on a card and not on its button, so that a held key allows nothing.
 */
export function focusAfter(card: HTMLElement | null): void {
  if (!card?.contains(document.activeElement) || IS_TOUCH) return;
  const cards = [...document.querySelectorAll<HTMLElement>("[data-ask]")];
  const place = cards.indexOf(card);
  const next =
    cards[place + 1] ??
    cards[place - 1] ??
    document.querySelector<HTMLElement>("[data-composer] textarea") ??
    card.closest("main");
  if (next?.matches("main")) next.tabIndex = -1;
  next?.focus();
}
