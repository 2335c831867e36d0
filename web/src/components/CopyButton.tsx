import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { IconButton } from "./Button";
import { useStrings } from "./strings";
import { showError } from "./Toast";

const CONFIRMED_MS = 1_500;

interface CopyButtonProps {
  text: string;
  label?: string;
  className?: string;
}

export function CopyButton({ text, label, className }: CopyButtonProps) {
  const t = useStrings();
  const [copied, setCopied] = useState(false);

  async function copy() {
    if (!(await copyText(text))) return showError(t.copyFailed);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  }

  return (
    <IconButton
      size="small"
      className={className}
      label={copied ? t.copied : (label ?? t.copy)}
      icon={copied ? <Check /> : <Copy />}
      onClick={copy}
    />
  );
}

async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // On plain HTTP there is no `navigator.clipboard`.
    const supply = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return copied;
  }
}
