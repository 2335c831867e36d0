import { useState } from "react";
import { TextField, VERBATIM } from "../../components/Field";
import { Form } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { Intro } from "../../components/SettingsRows";
import { defineStrings } from "../../i18n";
import { call, useOnline } from "../../state";

const useStrings = defineStrings(
  {
    title: "Backup",
    intro:
      "Copy all sessions, checkpoints and settings while agents go on working. The copy has your keys, so keep it private.",
    folder: "New folder",
    folderHint: "On the machine that runs Covey.",
    start: "Back up",
    done: (path: string) => `The backup is in ${path}.`,
  },
  {
    title: "备份",
    intro: "复制所有会话、检查点和设置，智能体可继续工作。副本包含你的密钥，请妥善保管。",
    folder: "新文件夹",
    folderHint: "位于运行 Covey 的机器上。",
    start: "备份",
    done: (path) => `备份已保存到 ${path}。`,
  },
);

export const backupSection = { useTitle: () => useStrings().title, Body: Backup };

function Backup() {
  const t = useStrings();
  const online = useOnline();
  const [path, setPath] = useState(`~/covey-backup-${new Date().toISOString().slice(0, 10)}`);
  const [made, setMade] = useState<string | null>(null);

  async function backUp() {
    setMade(null);
    setMade((await call("host.backup", { path })).path);
  }

  return (
    <>
      <Intro>{t.intro}</Intro>
      <Form submitLabel={t.start} disabled={!online} onSubmit={backUp}>
        <TextField
          label={t.folder}
          hint={t.folderHint}
          required
          value={path}
          onChange={(event) => setPath(event.target.value)}
          {...VERBATIM}
        />
        {made && <Notice tone="success">{t.done(made)}</Notice>}
      </Form>
    </>
  );
}
