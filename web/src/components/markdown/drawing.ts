import mermaid from "mermaid";
import { randomId } from "../../api/client";

/** The result is an image, in which nothing can run, load or style the page. */
export async function draw(source: string, dark: boolean) {
  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    theme: dark ? "dark" : "neutral",
    fontFamily: "system-ui, sans-serif",
  });
  const { svg } = await mermaid.render(`diagram-${randomId()}`, source);
  const [, , width, height] = (/viewBox="([^"]+)"/.exec(svg)?.[1] ?? "").split(" ").map(Number);
  // Mermaid writes HTML, but an image is read as XML, which lacks this entity.
  const xml = svg.replaceAll("&nbsp;", "&#160;");
  return { src: `data:image/svg+xml,${encodeURIComponent(xml)}`, width, height };
}
