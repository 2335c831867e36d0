import { Dialog } from "../components/Dialog";
import { defineStrings } from "../i18n";
import styles from "./ShortcutsDialog.module.css";
import { SHORTCUTS, spell } from "./shortcuts";

type Name = keyof typeof SHORTCUTS;

const useNames = defineStrings<Record<Name, string>>(
  {
    search: "Search",
    newSession: "New session",
    quickOpen: "Open a file",
    terminal: "Terminal",
    previous: "Previous session",
    next: "Next session",
    inbox: "Needs you",
    settings: "Settings",
    help: "Keyboard shortcuts",
  },
  {
    search: "搜索",
    newSession: "新建会话",
    quickOpen: "打开文件",
    terminal: "终端",
    previous: "上一个会话",
    next: "下一个会话",
    inbox: "待你处理",
    settings: "设置",
    help: "键盘快捷键",
  },
);

export function ShortcutsDialog({ onClose }: { onClose(): void }) {
  const names = useNames();
  return (
    <Dialog title={names.help} onClose={onClose}>
      <dl className={styles.list}>
        {Object.entries(SHORTCUTS).map(([name, shortcut]) => (
          <div key={name}>
            <dt>{names[name as Name]}</dt>
            <dd>
              <kbd>{spell(shortcut)}</kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
