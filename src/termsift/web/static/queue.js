// The text in hand and the next few, fetched ahead so that a key never waits for the server.

import { settled } from "./outbox.js";
import { get } from "./server.js";

// More would be chosen by an older model.
const LENGTH = 3;

export class Queue {
  #items = [];
  #leftMeanwhile = new Set();
  #isFilling = false;
  #onchange;
  #signal;
  #onlyRandom;
  isFinished = false;

  /** `onchange` is called whenever another text, or none, is in hand. */
  constructor(onchange, signal, onlyRandom) {
    this.#onlyRandom = onlyRandom;
    this.#onchange = onchange;
    this.#signal = signal;
  }

  get current() {
    return this.#items[0];
  }

  /** Go on from the text in hand, once its write is in the outbox. */
  advance() {
    this.#leftMeanwhile.add(this.#items.shift().id);
    this.#onchange();
    this.fill();
  }

  putBack(item) {
    this.#items = [item, ...this.#items.filter(({ id }) => id !== item.id)];
    this.#onchange();
  }

  /** Drop the texts that have been labelled elsewhere since they were fetched. */
  async dropLabelled() {
    await settled();
    const before = this.current;
    for (const held of [...this.#items]) {
      const now = await get("item", { id: held.id }, this.#signal).catch(() => null);
      if (now?.version === held.version) continue;
      this.#items = this.#items.filter((item) => item !== held);
    }
    if (this.current !== before) this.#onchange();
    await this.fill();
  }

  async fill() {
    if (this.#isFilling) return;
    this.#isFilling = true;
    try {
      // A skipped text may be the only one left, and is offered again only after its skip has arrived.
      while (this.#items.length < LENGTH && ((await this.#fetch()) || this.#leftMeanwhile.size > 0));
    } finally {
      this.#isFilling = false;
    }
  }

  /** Whether any came. */
  async #fetch() {
    this.#leftMeanwhile.clear();
    await settled();
    const held = () => [...this.#items.map(({ id }) => id), ...this.#leftMeanwhile];
    const n = Math.max(1, LENGTH - this.#items.length);
    const offered = await get("next", { n, exclude: held(), only_random: this.#onlyRandom }, this.#signal);
    const fresh = offered.filter(({ id }) => !held().includes(id));
    const wasEmpty = !this.current;
    this.#items.push(...fresh);
    this.isFinished = offered.length === 0 && this.#leftMeanwhile.size === 0;
    if (wasEmpty) this.#onchange();
    return offered.length > 0;
  }
}
