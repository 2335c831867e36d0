export { ConnectForm, type Connection } from "./ConnectForm";
export { providersSection } from "./ProvidersSection";
export { isSetUp, listProviders } from "./providers";
