// How a text and its label are shown in every view.

import { element } from "./dom.js";
import { labelInWords, say } from "./words.js";

/** The item's text, with any of the `marked` words marked. */
export function quote(item, marked = []) {
  const escaped = marked.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces =
    marked.length > 0 ? item.text.split(new RegExp(`(${escaped.join("|")})`, "iu")) : [item.text];
  return element(
    "blockquote",
    { dir: "auto" },
    pieces.map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece)),
    item.is_cut && element("small", {}, say("labelling.cut")),
  );
}

export function labelTag(item) {
  return item.label !== null && element("span.tag", {}, labelInWords(item.label));
}

export function originTag(item) {
  return (
    item.is_model_labelled &&
    element("span.tag.warning", { title: item.labelled_by }, say("labelling.model_labelled"))
  );
}

export function copiesNote(item) {
  return item.copies > 1 && element("span.note", {}, say("labelling.copies", { n: item.copies }));
}
