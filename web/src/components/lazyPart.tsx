import { type ComponentType, lazy, Suspense } from "react";

/** For a part that most views lack. It is fetched when it first renders, and is blank until then. */
export function lazyPart<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
) {
  const Part = lazy(load);
  return (props: Props) => (
    <Suspense>
      <Part {...props} />
    </Suspense>
  );
}
