import { Detail } from "../../components/Cards";
import { navigate } from "../../state/router";
import { AgentList } from "./AgentList";
import { chosenAgent } from "./chosenAgent";
import { useStrings } from "./strings";

export const agentsSection = { useTitle: () => useStrings().title, Body: AgentsSection };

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
