import { Hub, type Tab } from "./hub";

// A shared worker's name is all that its creator can pass to it: here, the URL of the API.
const hub = new Hub(self.name);

self.addEventListener("connect", (event) => {
  for (const port of (event as MessageEvent).ports) {
    const tab: Tab = (report) => port.postMessage(report);
    port.onmessage = ({ data }) => hub.handle(tab, data);
  }
});
