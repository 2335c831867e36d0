import { useId } from "react";
import type { AnswersInit, Question } from "../../api/types";
import { Button } from "../../components/Button";
import { TextField } from "../../components/Field";
import { isComposing } from "../../components/keys";
import { useKept } from "../../state/kept";
import styles from "./AskCard.module.css";
import { useStrings } from "./strings";

interface Reply {
  selected: string[];
  text: string;
}

const NO_REPLY: Reply = { selected: [], text: "" };

interface QuestionsFormProps {
  askId: string;
  questions: readonly Question[];
  disabled: boolean;
  onAnswer(answers: AnswersInit): void;
}

export function QuestionsForm({ askId, questions, disabled, onAnswer }: QuestionsFormProps) {
  const t = useStrings();
  const [replies, setReplies] = useKept<Record<string, Reply>>(`ask.${askId}`, {});
  const answers = Object.entries(replies)
    .map(([id, { selected, text }]) => ({ id, selected, text: text.trim() || null }))
    .filter(({ selected, text }) => selected.length > 0 || text);
  const unanswered = questions.length - answers.length;

  return (
    <form
      className={styles.controls}
      onKeyDown={(event) => {
        // Only the button sends an answer that skips some of the questions.
        const isInField = event.target instanceof HTMLInputElement;
        const isEarly = isComposing(event) || unanswered > 0;
        if (event.key === "Enter" && isInField && isEarly) event.preventDefault();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        onAnswer({ answers });
      }}
    >
      {questions.map((question) => (
        <QuestionFields
          key={question.id}
          question={question}
          reply={replies[question.id] ?? NO_REPLY}
          onChange={(reply) => setReplies({ ...replies, [question.id]: reply })}
        />
      ))}
      <div className={styles.actions}>
        <Button type="submit" variant="primary" disabled={disabled || answers.length === 0}>
          {answers.length > 0 && unanswered > 0 ? t.answerSome(unanswered) : t.answer}
        </Button>
        <Button disabled={disabled} onClick={() => onAnswer({ answers: [] })}>
          {t.skip}
        </Button>
      </div>
    </form>
  );
}

interface QuestionFieldsProps {
  question: Question;
  reply: Reply;
  onChange(reply: Reply): void;
}

function QuestionFields({ question, reply, onChange }: QuestionFieldsProps) {
  const t = useStrings();
  const name = useId();
  const { text, options, multiple } = question;
  const isChosen = (option: string) => reply.selected.includes(option);
  const prompt = options.length > 0 ? t.ownWords : t.yourAnswer;

  function toggle(option: string) {
    const selected = options.filter((one) =>
      one === option ? !isChosen(one) : multiple && isChosen(one),
    );
    onChange({ ...reply, selected });
  }

  return (
    <fieldset className={styles.question}>
      <legend>{text}</legend>
      {options.map((option) => (
        <label key={option} className={styles.option}>
          <input
            type={multiple ? "checkbox" : "radio"}
            name={name}
            checked={isChosen(option)}
            // A click on the chosen radio button changes nothing, but should take the choice back.
            onClick={() => toggle(option)}
            readOnly
          />
          {option}
        </label>
      ))}
      <TextField
        label={prompt}
        hideLabel
        placeholder={prompt}
        autoComplete="off"
        value={reply.text}
        onChange={(event) => onChange({ ...reply, text: event.target.value })}
      />
    </fieldset>
  );
}
