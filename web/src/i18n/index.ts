import { type Language, language } from "../state/preferences";
import { useStore } from "../state/useStore";

const LOCALES: Record<Language, string> = { en: "en", zh: "zh-CN" };

/**
 * Makes the hook that gives a feature its strings. The Chinese ones must match the English in keys
 * and arguments. A string that varies is a function.
 */
export function defineStrings<Strings>(en: Strings, zh: NoInfer<Strings>): () => Strings {
  return function useStrings() {
    return useStore(language) === "zh" ? zh : en;
  };
}

/** For `Intl` and the `lang` attribute. */
export function useLocale(): string {
  return LOCALES[useStore(language)];
}
