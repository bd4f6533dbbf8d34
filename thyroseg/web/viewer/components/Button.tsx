import type { ComponentChildren } from "preact";

interface Props {
  onPress: () => void;
  children: ComponentChildren;
  class?: string;
  title?: string;
  label?: string;
  disabled?: boolean;
  pressed?: boolean;
  /** Whether a double click counts as one, since the second would hit what has moved up. */
  once?: boolean;
}

export function Button({ onPress, label, pressed, once, ...rest }: Props) {
  return (
    <button
      type="button"
      aria-label={label}
      aria-pressed={pressed}
      onClick={(event) => (once && event.detail > 1) || onPress()}
      {...rest}
    />
  );
}
