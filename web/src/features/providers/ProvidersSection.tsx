import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { ModelInfo, ProviderInfo } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Badge } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { FormDialog } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useQuery } from "../../components/useQuery";
import { call, useOnline } from "../../state";
import { ConnectForm, type Connection } from "./ConnectForm";
import { PriceList } from "./PriceList";
import { isSetUp, listProviders } from "./providers";
import { useStrings } from "./settingsStrings";

export const providersSection = { useTitle: () => useStrings().providers.title, Body: Providers };

function Providers() {
  const t = useStrings().providers;
  const offline = !useOnline();
  const query = useQuery(listProviders);
  const [editing, setEditing] = useState<ProviderInfo | "new" | null>(null);
  const [removing, setRemoving] = useState<ProviderInfo | null>(null);
  const [found, setFound] = useState<ModelInfo[] | null>(null);

  function edit(provider: ProviderInfo | "new") {
    setFound(null);
    setEditing(provider);
  }

  function connected({ models }: Connection) {
    setFound(models);
    setEditing(null);
    query.reload();
  }

  async function remove({ name }: ProviderInfo) {
    await call("provider.remove", { name });
    setFound(null);
    setRemoving(null);
    query.reload();
  }

  return (
    <>
      <Intro
        action={
          <Button icon={<Plus />} disabled={offline} onClick={() => edit("new")}>
            {t.add}
          </Button>
        }
      >
        {t.intro}
      </Intro>
      {found && <Notice tone="success">{t.connected(found.length)}</Notice>}
      <Answered query={query}>
        {(all) => (
          <Rows>
            {[...all.filter(isSetUp), ...all.filter((one) => !isSetUp(one))].map((provider) => (
              <ProviderRow
                key={provider.name}
                provider={provider}
                disabled={offline}
                onEdit={() => edit(provider)}
                onRemove={() => setRemoving(provider)}
              />
            ))}
          </Rows>
        )}
      </Answered>
      <PriceList />
      {editing && (
        <Dialog title={editing === "new" ? t.add : editing.title} onClose={() => setEditing(null)}>
          <ConnectForm
            provider={editing === "new" ? null : editing}
            onConnected={connected}
            onCancel={() => setEditing(null)}
          />
        </Dialog>
      )}
      {removing && (
        <FormDialog
          title={t.removeNamed(removing.title)}
          danger
          submitLabel={t.remove}
          onSubmit={() => remove(removing)}
          onClose={() => setRemoving(null)}
        >
          <p>{t.removeWarning}</p>
        </FormDialog>
      )}
    </>
  );
}

interface ProviderRowProps {
  provider: ProviderInfo;
  disabled: boolean;
  onEdit(): void;
  onRemove(): void;
}

function ProviderRow({ provider, disabled, onEdit, onRemove }: ProviderRowProps) {
  const t = useStrings().providers;
  const { key, keyVariable, configured, local, baseUrl } = provider;
  const title = (
    <>
      {provider.title}
      {key === "stored" && <Badge tone="success">{t.keySaved}</Badge>}
      {key === "environment" && <Badge tone="success">{keyVariable}</Badge>}
      {key === "command" && <Badge tone="success">api_key_command</Badge>}
      {local && <Badge tone={configured ? "success" : "neutral"}>{t.local}</Badge>}
    </>
  );
  return (
    <Row title={title} detail={baseUrl}>
      {(key === "stored" || configured) && (
        <IconButton
          size="small"
          label={t.removeNamed(provider.title)}
          icon={<Trash2 />}
          disabled={disabled}
          onClick={onRemove}
        />
      )}
      <Button size="small" disabled={disabled} onClick={onEdit}>
        {isSetUp(provider) ? t.edit : t.setUp}
      </Button>
    </Row>
  );
}
