import { useEffect, useState } from "react";
import { postJson } from "../../api/client";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { CopyButton } from "../../components/CopyButton";
import { Select } from "../../components/Field";
import { Notice } from "../../components/Notice";
import { Intro } from "../../components/SettingsRows";
import { useQuery } from "../../components/useQuery";
import { defineStrings } from "../../i18n";
import styles from "./PhoneSection.module.css";

const useStrings = defineStrings(
  {
    title: "Phone",
    intro: "Scan a code with your phone's camera to sign it in. Whoever scans it can act as you.",
    show: "Show a code",
    another: "New code",
    code: "QR code of the sign-in link",
    address: "Address",
    copy: "Copy the link",
    once: (minutes: number) => `It signs one device in, within ${minutes} minutes.`,
    unreachable:
      "Only this machine can reach this host. Stop it, and start “covey web --host 0.0.0.0” on a network that you trust, or “covey web --public-url URL” behind a proxy.",
    install:
      "Then choose Add to Home Screen in the phone's browser. On Android, Covey gets a window of its own only over HTTPS.",
  },
  {
    title: "手机",
    intro: "用手机相机扫描二维码即可登录。任何扫到它的人都能以你的身份操作。",
    show: "显示二维码",
    another: "换一个",
    code: "登录链接的二维码",
    address: "地址",
    copy: "复制链接",
    once: (minutes) => `它可在 ${minutes} 分钟内登录一台设备。`,
    unreachable:
      "目前只有本机能访问 Covey。请先停止它，然后在可信网络中运行“covey web --host 0.0.0.0”，或在代理之后运行“covey web --public-url URL”。",
    install: "然后在手机浏览器中选择“添加到主屏幕”。在 Android 上，需要 HTTPS 才能以独立窗口打开。",
  },
);

/** The answer to `POST /pair`. */
interface Pairing {
  seconds: number;
  links: { url: string; link: string; image: string }[];
}

export const phoneSection = { useTitle: () => useStrings().title, Body: Phone };

async function fetchPairing(): Promise<Pairing> {
  const response = await postJson("pair", "{}");
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

/** The code waits for a click, so that a shared screen never shows one by accident. */
function Phone() {
  const t = useStrings();
  const [issue, setIssue] = useState(0);
  const button = (
    <Button variant="primary" onClick={() => setIssue(issue + 1)}>
      {issue ? t.another : t.show}
    </Button>
  );
  return (
    <>
      <Intro action={button}>{t.intro}</Intro>
      {issue > 0 && <Code key={issue} onExpire={setIssue} />}
    </>
  );
}

function Code({ onExpire }: { onExpire(issue: 0): void }) {
  const t = useStrings();
  const query = useQuery(fetchPairing);
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const timer = query.value && setTimeout(onExpire, query.value.seconds * 1000, 0);
    return () => clearTimeout(timer);
  }, [query.value, onExpire]);
  return (
    <Answered query={query}>
      {({ links, seconds }) => {
        const chosen = links.find((each) => each.url === url) ?? links[0];
        if (!chosen) return <Notice>{t.unreachable}</Notice>;
        return (
          <div className={styles.code}>
            <img src={chosen.image} alt={t.code} />
            <div className={styles.address}>
              <Select
                label={t.address}
                hideLabel
                value={chosen.url}
                options={links.map((each) => ({ value: each.url, label: each.url }))}
                onChange={setUrl}
              />
              <CopyButton text={chosen.link} label={t.copy} />
            </div>
            <p>{t.once(seconds / 60)}</p>
            <p>{t.install}</p>
          </div>
        );
      }}
    </Answered>
  );
}
