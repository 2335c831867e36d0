import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { ModelInfo, ProviderInfo } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Badge } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { Notice } from "../../components/Notice";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { useQuery } from "../../components/useQuery";
import { call, callUndoably, useOnline } from "../../state";
import { ModelPicker } from "../pickers";
import { ConnectForm, type Connection } from "./ConnectForm";
import { PriceList } from "./PriceList";
import { isSetUp, listProviders } from "./providers";
import { useStrings } from "./settingsStrings";

export const providersSection = { useTitle: () => useStrings().providers.title, Body: Providers };

const fetchDefaults = () => call("settings.get", {});

function Providers() {
  const t = useStrings().providers;
  const offline = !useOnline();
  const query = useQuery(listProviders);
  const [editing, setEditing] = useState<ProviderInfo | "new" | null>(null);
  const defaults = useQuery(fetchDefaults);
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

  function reload() {
    setFound(null);
    query.reload();
    defaults.reload();
  }

  const remove = ({ name, title }: ProviderInfo) =>
    undoably(t.removed(title), () => callUndoably("provider.remove", { name }), reload).catch(
      showError,
    );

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
      {defaults.value?.model === null && query.value?.some(isSetUp) && (
        <Notice
          tone="attention"
          action={
            <ModelPicker
              value={null}
              disabled={offline}
              onChange={(model) => call("settings.update", { model }).then(reload, showError)}
            />
          }
        >
          {t.noDefault}
        </Notice>
      )}
      <Answered query={query}>
        {(all) => (
          <Rows>
            {[...all.filter(isSetUp), ...all.filter((one) => !isSetUp(one))].map((provider) => (
              <ProviderRow
                key={provider.name}
                provider={provider}
                disabled={offline}
                onEdit={() => edit(provider)}
                onRemove={() => remove(provider)}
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
