import { useState } from "react";
import type { Image } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import styles from "./Pictures.module.css";
import { useStrings } from "./strings";

function sourceOf({ mediaType, data }: Image): string {
  return `data:${mediaType};base64,${data}`;
}

/** Thumbnails of images that the log holds, each of which opens large. */
export function Pictures({ images }: { images: readonly Image[] }) {
  const t = useStrings();
  const [shown, setShown] = useState<Image | null>(null);
  if (images.length === 0) return null;
  return (
    <div className={styles.pictures}>
      {images.map((image, index) => (
        <button key={index} type="button" onClick={() => setShown(image)}>
          <img src={sourceOf(image)} alt={image.name || t.image} />
        </button>
      ))}
      {shown && (
        <Dialog wide title={shown.name || t.image} onClose={() => setShown(null)}>
          <img className={styles.large} src={sourceOf(shown)} alt={shown.name || t.image} />
        </Dialog>
      )}
    </div>
  );
}
