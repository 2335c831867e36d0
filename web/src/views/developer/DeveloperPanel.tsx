import { host, useStore } from "../../state";

export default function DeveloperPanel() {
  return useStore(host.client.log).map(({ id, kind, method, body }) => (
    <details key={id}>
      <summary>
        {kind} {method}
      </summary>
      <code>{JSON.stringify(body)}</code>
    </details>
  ));
}
