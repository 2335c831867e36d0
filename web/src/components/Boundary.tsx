import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode, Suspense } from "react";
import { messageOf } from "../api/errors";
import { Button } from "./Button";
import { EmptyState } from "./EmptyState";
import { Loading } from "./Spinner";
import { useStrings } from "./strings";

/** Keeps a part's lazy loading, and its failure, from reaching the rest of the page. */
export class Boundary extends Component<{ children: ReactNode }, { failure: string | null }> {
  override state = { failure: null };

  static getDerivedStateFromError(error: unknown) {
    return { failure: messageOf(error) };
  }

  override render() {
    if (this.state.failure !== null) return <Broken message={this.state.failure} />;
    return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
  }
}

function Broken({ message }: { message: string }) {
  const t = useStrings();
  return (
    <EmptyState icon={<TriangleAlert />} title={t.broken} text={message}>
      <Button onClick={() => location.reload()}>{t.reload}</Button>
    </EmptyState>
  );
}
