import { type KeyboardEvent, useCallback, useId, useState } from "react";
import { Badge } from "../../components/Badge";
import { Button } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { TextField } from "../../components/Field";
import { isComposing } from "../../components/keys";
import { folderName } from "../../components/paths";
import { RelativeTime } from "../../components/RelativeTime";
import { useQuery } from "../../components/useQuery";
import { hrefOf, navigate, type Route } from "../../state/router";
import { type Found, find, PAGE, wordsOf } from "./find";
import styles from "./SearchDialog.module.css";
import { useStrings } from "./strings";

const LONGEST_QUERY = 1000;

function routeTo({ session, message }: Found): Route {
  return { page: "session", sessionId: session.sessionId, entry: message?.seq };
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

export function SearchDialog({ onClose }: { onClose(): void }) {
  const t = useStrings();
  const listId = useId();
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const [count, setCount] = useState(PAGE);
  const { value, error, loading } = useQuery(useCallback(() => find(query, count), [query, count]));
  const results = value?.results ?? [];

  function choose(found: Found) {
    navigate(routeTo(found));
    onClose();
  }

  async function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      const step = event.key === "ArrowDown" ? 1 : -1;
      if (results.length > 0) setActive((active + step + results.length) % results.length);
    } else if (event.key === "Enter") {
      event.preventDefault();
      // What is on show may still be for fewer letters than were typed.
      const chosen = (loading ? await find(query, count).catch(() => undefined) : value)?.results[
        active
      ];
      if (chosen) choose(chosen);
    }
  }

  return (
    <Dialog wide title={t.title} onClose={onClose}>
      <TextField
        label={t.label}
        hideLabel
        placeholder={t.label}
        role="combobox"
        aria-expanded={results.length > 0}
        aria-controls={listId}
        aria-activedescendant={results[active] && `${listId}-${active}`}
        autoComplete="off"
        enterKeyHint="search"
        maxLength={LONGEST_QUERY}
        value={query}
        error={error}
        onChange={(event) => {
          setQuery(event.target.value);
          setActive(0);
          setCount(PAGE);
        }}
        onKeyDown={onKeyDown}
      />
      <div
        className={styles.results}
        id={listId}
        role="listbox"
        aria-label={t.results}
        hidden={results.length === 0}
      >
        {results.map((found, index) => (
          <a
            key={hrefOf(routeTo(found))}
            id={`${listId}-${index}`}
            ref={index === active ? reveal : undefined}
            className={styles.result}
            href={hrefOf(routeTo(found))}
            role="option"
            aria-selected={index === active}
            tabIndex={-1}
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
            setActive(results.length);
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
  return (
    <>
      <span className={styles.title}>
        <Marked text={session.title || t.untitled} words={message ? [] : words} />
      </span>
      <span className={styles.detail}>
        {folderName(session.cwd)} · <RelativeTime time={time} />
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
