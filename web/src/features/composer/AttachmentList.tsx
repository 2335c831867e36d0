import { FileText, X } from "lucide-react";
import { useEffect, useState } from "react";
import { IconButton } from "../../components/Button";
import { type Attached, contentOf } from "./attachments";
import styles from "./PromptBox.module.css";
import { useStrings } from "./strings";

interface AttachmentListProps {
  attachments: readonly Attached[];
  onRemove(attached: Attached): void;
}

export function AttachmentList({ attachments, onRemove }: AttachmentListProps) {
  const t = useStrings();
  if (attachments.length === 0) return null;
  return (
    <ul className={styles.attachments} aria-label={t.attachments}>
      {attachments.map((attached) => (
        <li key={attached.id}>
          {attached.mediaType.startsWith("image/") ? <Thumbnail image={attached} /> : <FileText />}
          <span>{attached.name}</span>
          <IconButton
            size="small"
            label={t.detach(attached.name)}
            icon={<X />}
            onClick={() => onRemove(attached)}
          />
        </li>
      ))}
    </ul>
  );
}

function Thumbnail({ image }: { image: Attached }) {
  const [url, setUrl] = useState<string | null>(null);
  useEffect(() => {
    contentOf(image).then(
      (content) => setUrl(`data:${image.mediaType};base64,${content}`),
      () => setUrl(null),
    );
  }, [image]);
  return url ? <img src={url} alt="" onError={() => setUrl(null)} /> : <FileText />;
}
