import { useState } from "react";
import { ApiError } from "../../api/errors";
import type { ModelInfo, ProviderInfo } from "../../api/types";
import { Select, TextField, VERBATIM } from "../../components/Field";
import { Form } from "../../components/Form";
import { call, useOnline } from "../../state";
import { useStrings } from "./strings";

type Protocol = ProviderInfo["protocol"];

const PROTOCOLS: readonly { value: Protocol; label: string }[] = [
  { value: "openai-chat", label: "OpenAI Chat Completions" },
  { value: "openai-responses", label: "OpenAI Responses" },
  { value: "anthropic", label: "Anthropic Messages" },
];

/** A provider that has just answered. */
export interface Connection {
  name: string;
  models: ModelInfo[];
}

interface ConnectFormProps {
  /** Null for a new one. */
  provider: ProviderInfo | null;
  /** Leaves out what few people need: a built-in's address if it is remote, its key if local. */
  brief?: boolean;
  onConnected(connection: Connection): void;
  onCancel?(): void;
}

/** Tries a provider when it is submitted, never before. The host saves only what has worked. */
export function ConnectForm({ provider, brief, onConnected, onCancel }: ConnectFormProps) {
  const t = useStrings();
  const online = useOnline();
  const [name, setName] = useState("");
  const [protocol, setProtocol] = useState<Protocol>("openai-chat");
  // An address that depends on the account, as Azure's does, comes with a gap to fill.
  const template = provider?.baseUrl.includes("${") ? provider.baseUrl : null;
  const [address, setAddress] = useState(template ? "" : (provider?.baseUrl ?? ""));
  const [key, setKey] = useState("");
  const abridged = brief && provider?.builtIn && !template;
  const keyFirst = provider?.builtIn && !provider.local;

  /** The form says what is wrong, and the focus goes to the field that can mend it. */
  function focusCause(error: unknown): never {
    const field =
      error instanceof ApiError && (error.code === "conflict" ? "$.name" : error.details.field);
    if (field) document.getElementsByName(field)[0]?.focus();
    throw error;
  }

  async function connect() {
    const { models } = await call("provider.connect", {
      name: provider?.name ?? name,
      protocol: provider ? null : protocol,
      // The address on show lacks any user name or query that the saved one has.
      baseUrl: address === provider?.baseUrl ? null : address,
      apiKey: key || null,
      isNew: !provider,
    }).catch(focusCause);
    onConnected({ name: provider?.name ?? name, models });
  }

  const addressField = (
    <TextField
      name="$.baseUrl"
      label={t.address}
      hint={template ? t.addressForm(template) : t.addressHint}
      type="url"
      required
      placeholder="https://example.com/v1"
      value={address}
      onChange={(event) => setAddress(event.target.value)}
      {...VERBATIM}
    />
  );
  const keyField = (
    <TextField
      name="$.apiKey"
      label={t.key}
      hint={t.keyHints[provider?.key ?? "not-needed"](provider?.keyVariable ?? "")}
      type="password"
      required={provider?.key === "missing"}
      value={key}
      onChange={(event) => setKey(event.target.value)}
      {...VERBATIM}
    />
  );

  return (
    <Form submitLabel={t.connect} disabled={!online} onSubmit={connect} onCancel={onCancel}>
      {!provider && (
        <>
          <TextField
            name="$.name"
            label={t.name}
            hint={t.nameHint}
            required
            pattern="[A-Za-z0-9_\-]{1,64}"
            value={name}
            onChange={(event) => setName(event.target.value)}
            {...VERBATIM}
          />
          <Select label={t.protocol} value={protocol} options={PROTOCOLS} onChange={setProtocol} />
        </>
      )}
      {keyFirst ? keyField : addressField}
      {!abridged && (keyFirst ? addressField : keyField)}
    </Form>
  );
}
