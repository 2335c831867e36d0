import { type KeyboardEvent, useCallback, useState } from "react";
import { Badge } from "../../components/Badge";
import { Button } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { TextField } from "../../components/Field";
import { isComposing } from "../../components/keys";
import { baseName } from "../../components/paths";
import { RelativeTime } from "../../components/RelativeTime";
import { useUntitled } from "../../components/strings";
import { useOptionCursor } from "../../components/useOptionCursor";
import { useQuery } from "../../components/useQuery";
import { hrefOf, navigate, type Route } from "../../state/router";
import { type Found, find, PAGE, wordsOf } from "./find";
import styles from "./SearchDialog.module.css";
import { useStrings } from "./strings";

const LONGEST_QUERY = 1000;

function routeTo({ session, message }: Found): Route {
  return { page: "session", sessionId: session.sessionId, entry: message?.seq };
}

export function SearchDialog({ onClose }: { onClose(): void }) {
  const t = useStrings();

  const [query, setQuery] = useState("");

  const [count, setCount] = useState(PAGE);
  const { value, error, loading } = useQuery(useCallback(() => find(query, count), [query, count]));
  const results = value?.results ?? [];
  const cursor = useOptionCursor(results.length, query);

  function choose(found: Found) {
    navigate(routeTo(found));
    onClose();
  }

  async function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || cursor.move(event) || event.key !== "Enter") return;
    event.preventDefault();
    // The results on the screen may still be for fewer letters than were typed.
    const current = loading ? await find(query, count).catch(() => undefined) : value;
    const chosen = current?.results[cursor.active];
    if (chosen) choose(chosen);
  }

  return (
    <Dialog wide title={t.title} onClose={onClose}>
      <TextField
        label={t.label}
        hideLabel
        placeholder={t.label}
        role="combobox"
        aria-expanded={results.length > 0}
        {...cursor.fieldProps}
        autoComplete="off"
        enterKeyHint="search"
        maxLength={LONGEST_QUERY}
        value={query}
        error={error}
        onChange={(event) => {
          setQuery(event.target.value);

          setCount(PAGE);
        }}
        onKeyDown={onKeyDown}
      />
      <div
        className={styles.results}
        id={cursor.id}
        role="listbox"
        aria-label={t.results}
        hidden={results.length === 0}
      >
        {results.map((found, index) => (
          <a
            key={hrefOf(routeTo(found))}
            {...cursor.optionProps(index)}
            className={styles.result}
            href={hrefOf(routeTo(found))}
            onClick={({ ctrlKey, metaKey, shiftKey }) =>
              ctrlKey || metaKey || shiftKey ? onClose() : choose(found)
            }
          >
            <Result found={found} words={wordsOf(query)} />
          </a>
        ))}
      </div>
      {value?.hasMore && (
        <Button
          size="small"
          variant="ghost"
          onClick={() => {
            cursor.moveTo(results.length);
            setCount(count + PAGE);
          }}
        >
          {t.more}
        </Button>
      )}
      {results.length === 0 && (
        <p className={styles.nothing} role="status">
          {!loading && !error && t.nothing}
        </p>
      )}
    </Dialog>
  );
}

function Result({ found: { session, time, message }, words }: { found: Found; words: string[] }) {
  const t = useStrings();
  const untitled = useUntitled();
  return (
    <>
      <span className={styles.title}>
        <Marked text={session.title || untitled} words={message ? [] : words} />
      </span>
      <span className={styles.detail}>
        {baseName(session.cwd)} · <RelativeTime time={time} />
      </span>
      {message && (
        <span className={styles.snippet}>
          {message.offBranch && <Badge>{t.offBranch}</Badge>}{" "}
          <Marked text={message.snippet} words={words} />
        </span>
      )}
    </>
  );
}

function Marked({ text, words }: { text: string; words: string[] }) {
  if (words.length === 0) return text;
  const literal = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  // Splitting by a pattern with a group puts the matches at the odd places.
  return text
    .split(new RegExp(`(${literal.join("|")})`, "i"))
    .map((part, index) => (index % 2 === 1 ? <mark key={index}>{part}</mark> : part));
}
