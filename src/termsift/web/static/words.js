// The page's wording, from render/messages/labelling.toml, in the language that was chosen or the browser's.

import { changeSetting, setting } from "./storage.js";

export const language = setting("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

const messages = await (await fetch(`wording?language=${language}`)).json();
document.documentElement.lang = messages.language_tag;

/** The message with its blanks filled. */
export function say(key, values = {}) {
  return messages[key.split(".")[1]].replace(/\{(\w+)\}/g, (_, name) =>
    values[name].toLocaleString(language),
  );
}

export function switchLanguage() {
  changeSetting("language", language === "zh" ? "en" : "zh");
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** A label, or a list of tags, in words. */
export function labelInWords(label) {
  return Array.isArray(label) ? label.join(say("labelling.comma")) || say("labelling.no_tag") : label;
}

export function personInWords(name) {
  return name || say("labelling.unnamed");
}

/** A name as the store compares it: without case, width, spare spaces or a full stop. */
export function nameKey(name) {
  return name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim().replace(/[.。]$/, "");
}

/** The beginning of a text, for a message of one line. */
export function opening(text) {
  const characters = [...text.slice(0, 200)];
  return characters.length > 48 ? `${characters.slice(0, 48).join("")}…` : text;
}
