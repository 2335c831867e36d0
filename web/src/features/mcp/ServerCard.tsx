import { LogOut, ScrollText, SquareSlash, Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { McpServer } from "../../api/types";
import { ActionButton } from "../../components/ActionButton";
import { Button, IconButton } from "../../components/Button";
import { Card, Detail, Part, Place, Switch, Term } from "../../components/Cards";
import { FormDialog } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { Output } from "../../components/Output";
import { showError } from "../../components/Toast";
import { call, useOnline } from "../../state";
import { LoginDialog } from "./LoginDialog";
import { Cause, ReloadOne, StateBadge } from "./mountParts";
import { useStrings } from "./strings";
import type { Where } from "./where";

interface ServerProps {
  where: Where;
  info: McpServer;
  onChanged(): void;
}

interface ServerCardProps extends ServerProps {
  controls: ReactNode;
  /** Starts the servers that do not run. */
  connect(): Promise<unknown>;
}

export function ServerCard({ controls, connect, ...props }: ServerCardProps) {
  const t = useStrings();
  const { where, info, onChanged } = props;
  const { server, mount, scope, file, target, transport, running, commands } = info;
  const state = mount?.state;
  const isOn = state !== "disabled";
  const stderr = info.stderr || mount?.stderr;
  return (
    <Card
      title={server}
      badge={<StateBadge mount={state === "ready" && !running ? null : mount} />}
      controls={
        <>
          {state === "ready" && transport !== "stdio" && <LogOutButton {...props} />}
          {isOn && <ReloadOne where={where} server={server} onDone={onChanged} />}
          {controls}
          <SessionSwitch {...props} on={isOn} />
        </>
      }
    >
      <Detail>
        <code>{target}</code>
      </Detail>
      <Detail>
        {t.scopes[scope]} {file && "·"} {file && <Place file={file} />}
      </Detail>
      {mount && <Cause mount={mount} />}
      {state === "needs_auth" && <LoginNotice {...props} />}
      {!running && (!mount || state === "ready") && <NotRunning connect={connect} />}
      <Tools {...props} />
      {commands.length > 0 && (
        <Part icon={<SquareSlash />} title={t.commands} facts={commands.length}>
          {commands.map((name) => (
            <Term key={name} name={`/${name}`} />
          ))}
        </Part>
      )}
      {stderr && (
        <Part icon={<ScrollText />} title={t.stderr} initiallyOpen={state === "failed"}>
          <Output text={stderr} printed live />
        </Part>
      )}
    </Card>
  );
}

function Tools(props: ServerProps) {
  const t = useStrings();
  const { tools } = props.info;
  if (tools.length === 0) return null;
  const enabled = tools.filter((tool) => tool.enabled).length;
  const facts = enabled === tools.length ? enabled : t.someOf(enabled, tools.length);
  return (
    <Part icon={<Wrench />} title={t.tools} facts={facts}>
      {tools.map(({ name, description, enabled, error }) =>
        error ? (
          <Term key={name} name={name} about={t.leftOut(error)} />
        ) : (
          <SessionSwitch key={name} {...props} tool={name} on={enabled}>
            <Term name={name} about={description} />
          </SessionSwitch>
        ),
      )}
    </Part>
  );
}

interface SessionSwitchProps extends ServerProps {
  /** Without one, it switches the whole server. */
  tool?: string;
  on: boolean;
  children?: ReactNode;
}

/** Only a session has switches. For a folder this shows just its children. */
function SessionSwitch({ where, info, tool, on, onChanged, children }: SessionSwitchProps) {
  const t = useStrings();
  const online = useOnline();
  if (!("sessionId" in where)) return children;
  const { server } = info;
  return (
    <Switch
      label={t.use(tool ?? server)}
      on={on}
      disabled={!online}
      onChange={(enabled) =>
        call("mcp.switch", { ...where, server, tool, enabled }).then(onChanged, showError)
      }
    >
      {children}
    </Switch>
  );
}

function NotRunning({ connect }: { connect(): Promise<unknown> }) {
  const t = useStrings();
  const start = (
    <ActionButton size="small" action={connect}>
      {t.start}
    </ActionButton>
  );
  return <Notice action={start}>{t.notRunning}</Notice>;
}

function LoginNotice({ where, info, onChanged }: ServerProps) {
  const t = useStrings();
  const [open, setOpen] = useState(false);
  const logIn = (
    <Button size="small" disabled={!useOnline()} onClick={() => setOpen(true)}>
      {t.logIn}
    </Button>
  );
  return (
    <>
      <Notice tone="attention" action={logIn}>
        {t.wantsLogin}
      </Notice>
      {open && (
        <LoginDialog
          where={where}
          server={info.server}
          onClose={() => {
            setOpen(false);
            onChanged();
          }}
        />
      )}
    </>
  );
}

/** It asks first, since the server revokes the login and nothing can take that back. */
function LogOutButton({ where, info: { server }, onChanged }: ServerProps) {
  const t = useStrings();
  const [isAsking, setAsking] = useState(false);

  async function logOut() {
    await call("mcp.logout", { ...where, server });
    setAsking(false);
    onChanged();
  }

  return (
    <>
      <IconButton
        size="small"
        label={t.logOut(server)}
        icon={<LogOut />}
        disabled={!useOnline()}
        onClick={() => setAsking(true)}
      />
      {isAsking && (
        <FormDialog
          title={t.logOut(server)}
          danger
          submitLabel={t.confirmLogOut}
          onSubmit={logOut}
          onClose={() => setAsking(false)}
        >
          <p>{t.logOutWarning}</p>
        </FormDialog>
      )}
    </>
  );
}
