import { navigate } from "../../../app/router";
import { Detail } from "../Cards";
import { AgentList } from "./AgentList";
import { chosenAgent } from "./chosen";
import { useStrings } from "./strings";

export const agents = { useTitle: () => useStrings().title, Body: AgentsSection };

function beginWith(agent: string) {
  chosenAgent.set(agent);
  navigate({ page: "welcome" });
}

function AgentsSection() {
  const t = useStrings();
  return (
    <>
      <AgentList onUse={beginWith} />
      <Detail>{t.others}</Detail>
    </>
  );
}
