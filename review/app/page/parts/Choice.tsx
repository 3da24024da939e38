interface Props<Value> {
  label: string;
  options: [Value, string][];
  value: Value;
  choose: (value: Value) => void;
}

export function Choice<Value>({ label, options, value, choose }: Props<Value>) {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([own, text]) => (
        <button key={text} type="button" aria-pressed={own === value} onClick={() => choose(own)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
