/** Spells out the characters that are invisible or reorder text, so that what shows is what runs. */
export function revealInvisible(text: string): string {
  const spell = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, spell);
}
