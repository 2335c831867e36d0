import { FileDiff } from "lucide-react";
import { IconButton } from "../../components/Button";
import { togglePanel } from "../../state/panel";
import { useStrings } from "./strings";

export function ChangesButton() {
  const t = useStrings();
  return <IconButton label={t.title} icon={<FileDiff />} onClick={() => togglePanel("changes")} />;
}
