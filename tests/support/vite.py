"""A small project for the real Vite, which the web app's own build installs."""

import shutil
from pathlib import Path

_VITE = Path(__file__).parents[2] / "web/node_modules/vite/bin/vite.js"
SERVE = f"{shutil.which('node')} {_VITE}"

_FILES = {
    "index.html": '<!doctype html><h1></h1><script type="module" src="/main.js"></script>',
    "word.js": 'export default "First";',
    "main.js": """
        import first from "./word.js";
        let [word, state] = [first, "cold"];
        const show = () => (document.querySelector("h1").textContent = `${word}, ${state}`);
        import.meta.hot.accept("./word.js", (next) => { word = next.default; show(); });
        import.meta.hot.on("pong", () => { state = "hot"; show(); });
        import.meta.hot.send("ping");
        show();
    """,
    "vite.config.mjs": """
        const probe = ({ middlewares, ws }) => {
          middlewares.use("/cookies", (request, response) => response.end(request.headers.cookie));
          ws.on("ping", (_, client) => client.send("pong"));
        };
        export default {
          server: { allowedHosts: ["covey.test"] },
          plugins: [{ name: "probe", configureServer: probe }],
        };
    """,
}


def make_vite_project(folder):
    """Its heading is the word in `word.js`, and `hot` once the WebSocket has worked both ways."""
    for name, text in _FILES.items():
        (folder / name).write_text(text)
