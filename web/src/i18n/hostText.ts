import { language } from "../state/preferences";
import { Store } from "../state/store";
import { useStore } from "../state/useStore";

type Translate = (text: string) => string;

const asItIs: Translate = (text) => text;
const chinese = new Store(asItIs);

function loadIfChosen(): void {
  if (language.get() !== "zh") return;
  import("./translateHostText").then(
    ({ translateHostText }) => chinese.set(translateHostText),
    (error) => console.warn("The host's texts stay in English.", error),
  );
}

language.subscribe(loadIfChosen);
loadIfChosen();

/** The host writes English. This gives its approvals and common errors in the chosen language. */
export function useHostText(): Translate {
  const translate = useStore(chinese);
  return useStore(language) === "zh" ? translate : asItIs;
}
