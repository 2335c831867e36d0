import { lazyPart } from "../../components/lazyPart";

export const AskCard = lazyPart(() => import("./AskCard"));
