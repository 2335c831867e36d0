import { Button } from "../components/Button";
import { EmptyState } from "../components/EmptyState";
import { TextField } from "../components/Field";
import { Logo } from "../components/Logo";
import styles from "./SignIn.module.css";
import { useStrings } from "./strings";

/** The host turns `?token=` into a cookie, and sends the browser back without it. */
function signIn(form: FormData) {
  const pasted = String(form.get("token")).trim();
  const token = /[?&]token=([^&#]+)/.exec(pasted)?.[1] ?? encodeURIComponent(pasted);
  location.replace(`?token=${token}${location.hash}`);
}

export function SignIn() {
  const t = useStrings();
  return (
    <main className={styles.screen}>
      <h1 className="visually-hidden">Covey</h1>
      <EmptyState icon={<Logo size={48} />} title={t.signIn} text={t.signInHow}>
        <form className={styles.form} action={signIn}>
          <TextField label={t.token} name="token" type="password" autoComplete="off" required />
          <Button type="submit" variant="primary">
            {t.submit}
          </Button>
        </form>
      </EmptyState>
    </main>
  );
}
