// Key presses that are meant as commands.

import { connection } from "./server.js";

/**
 * Call `handle(key, event)` for each, until `signal` aborts. If it returns true, the browser does no more.
 * A key is named as in `event.key`, with "Ctrl+" before it for Ctrl or ⌘.
 */
export function onKey(handle, signal) {
  const listener = (event) => {
    // Safari ends composing just before the key that ended it, and marks that key with 229.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (isComposing || event.altKey || event.defaultPrevented || connection.trouble) return;
    const key = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + nameOf(event);
    // A key that is held down must not label a run of texts unread.
    if (event.repeat && /^(\d|(Ctrl\+)?Enter|ArrowLeft|ArrowRight|Ctrl\+z)$/.test(key)) {
      if (!isEditing(event)) event.preventDefault();
    } else if (handle(key, event)) {
      event.preventDefault();
    }
  };
  addEventListener("keydown", listener, { signal });
}

/** Whether the key belongs to a menu, or to a field that has something in it. */
export function isEditing({ target }) {
  return target.matches("select") || (target.matches("input:not([type=checkbox])") && target.value !== "");
}

/** The top row gives digits also on keyboards where they need Shift, and Caps Lock changes no command. */
function nameOf({ key, code, shiftKey }) {
  if (shiftKey) return key;
  return /^Digit(\d)$/.exec(code)?.[1] ?? (key.length === 1 ? key.toLowerCase() : key);
}
