// Making elements. A string becomes a text node, so a user's text is never read as markup.

const DOUBLE_CLICK_MS = 350;
const NEAR_PIXELS = 16;

/** An element from "tag.class.class", its attributes and `on...` listeners, and its children. */
export function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const isDrawn = ["svg", "rect"].includes(tag);
  const made = isDrawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) made.addEventListener(key.slice(2), value);
    else if (key.startsWith("aria-")) made.setAttribute(key, value);
    else if (value !== false && value != null) made.setAttribute(key, value === true ? "" : value);
  }
  return fill(made, ...children);
}

/** The parent, with these as its only children. Lists are flattened, and false or empty ones left out. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

/** A button. `look` is its classes, as in ".button.primary". */
export function button(look, onclick, ...children) {
  return element(`button${look}`, { type: "button", onclick }, ...children);
}

export function keycap(key) {
  return element("kbd", { "aria-hidden": true }, key);
}

/** A field for one line, which a screen reader knows by its placeholder. */
export function field(placeholder, attributes = {}) {
  return element("input", {
    type: "text",
    autocomplete: "off",
    placeholder,
    "aria-label": placeholder,
    ...attributes,
  });
}

/** A menu of [value, words] pairs. */
export function menu(title, options, chosen, onchoose) {
  return element(
    "select",
    { "aria-label": title, onchange: (event) => onchoose(event.target.value) },
    options.map(([value, words]) => element("option", { value, selected: value === chosen }, words)),
  );
}

/** A menu whose choice changes the store. One that is made by keys waits for Enter, or for the button. */
export function actionMenu(title, options, chosen, confirmWords, onchoose) {
  let isByKeys = false;
  const apply = button(".link", () => onchoose(select.value), confirmWords);
  const select = menu(title, options, chosen, (value) => {
    apply.hidden = !isByKeys || value === chosen;
    if (!isByKeys) onchoose(value);
  });
  apply.hidden = true;
  select.addEventListener("pointerdown", () => (isByKeys = false));
  select.addEventListener("keydown", (event) => {
    isByKeys = true;
    if (event.key !== "Enter" || apply.hidden) return;
    event.preventDefault();
    apply.click();
  });
  return element("span.tools", {}, select, apply);
}

/** A name that may wrap after its underscores and slashes, as it does at spaces. */
export function breakable(name) {
  return name.split(/(?<=[_/])/).flatMap((part) => [part, element("wbr")]);
}

/** Drop the second click of a double click or tap on a button, by when another may stand in its place. */
export function ignoreDoubleClicks(parent) {
  let last = null;
  const onclick = (event) => {
    if (event.detail === 0 || !event.target.closest("button")) return;
    const isNear = last && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < NEAR_PIXELS;
    if (isNear && (event.detail === 2 || event.timeStamp - last.timeStamp < DOUBLE_CLICK_MS)) {
      event.stopPropagation();
      event.preventDefault();
    } else {
      last = event;
    }
  };
  parent.addEventListener("click", onclick, { capture: true });
}

/** A form that calls `onsend` in place of loading a page. */
export function form(look, onsend, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onsend();
  };
  return element(`form${look}`, { onsubmit }, ...children);
}

export function bar(share) {
  const filled = element("rect", { width: `${100 * share}%`, height: "100%", rx: 3 });
  return element("svg.bar.track", { "aria-hidden": true }, filled);
}

/** What stands in place of a list that is empty or on its way. */
export function placeholder(words, ...children) {
  return element("div.card.empty", {}, element("p", {}, words), ...children);
}
