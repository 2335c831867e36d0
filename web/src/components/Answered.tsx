import type { ReactNode } from "react";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Loading } from "./Spinner";
import { useStrings } from "./strings";
import type { Query } from "./useQuery";

interface AnsweredProps<Value> {
  query: Query<Value>;
  children(value: Value): ReactNode;
}

/** Shows a query's value, or else that it is on its way or why it failed. */
export function Answered<Value>({ query, children }: AnsweredProps<Value>) {
  const t = useStrings();
  if (query.value !== undefined) return children(query.value);
  if (query.error === null) return <Loading />;
  const retry = (
    <Button size="small" busy={query.loading} onClick={query.reload}>
      {t.retry}
    </Button>
  );
  return (
    <Notice tone="danger" action={retry}>
      {query.error}
    </Notice>
  );
}
