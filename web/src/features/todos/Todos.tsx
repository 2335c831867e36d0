import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { useState } from "react";
import { Fold } from "../../components/Fold";
import { defineStrings } from "../../i18n";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./Todos.module.css";

const useStrings = defineStrings(
  {
    title: "Todos",
    todoState: { pending: "To do", active: "In progress", done: "Done" },
  },
  {
    title: "待办",
    todoState: { pending: "待办", active: "进行中", done: "已完成" },
  },
);

const ICONS = { pending: Circle, active: CircleDot, done: CircleCheck };

/** The agent's list, above the composer: the current item, which opens to all of them. */
export function Todos({ session }: { session: Session }) {
  const t = useStrings();
  const todos = useStore(session, (snapshot) => snapshot.todos);
  const [open, setOpen] = useState(false);
  if (todos.length === 0) return null;
  const left = todos.filter(({ state }) => state !== "done");
  const current = left.find(({ state }) => state === "active") ?? left[0];
  return (
    <section className={styles.todos} aria-label={t.title}>
      <Fold
        icon={<ListChecks />}
        title={t.title}
        subject={!open && current?.text}
        facts={`${todos.length - left.length}/${todos.length}`}
        open={open}
        onToggle={() => setOpen(!open)}
      >
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
        <ol className={styles.list} tabIndex={0}>
          {todos.map(({ text, state }, index) => {
            const Icon = ICONS[state];
            return (
              <li key={index} className={styles[state]}>
                <Icon role="img" aria-label={t.todoState[state]} />
                {text}
              </li>
            );
          })}
        </ol>
      </Fold>
    </section>
  );
}
