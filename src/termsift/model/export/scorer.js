// The port of termsift's scorer.py, which defines every answer. Texts are held in typed arrays for speed.

const MAX_TEXT_CHARACTERS = 10_000_000;
const ANY_ENDING = "…";

// The kinds of character, in an order that makes the common tests one comparison.
const KINDS = "awm jhuefp+'";
const ASCII_LETTER = 0, LETTER = 1, MARK = 2, SPACE = 3, JOINER = 4, UNSPACED = 6, EMOJI = 7, FLAG = 8;
const SUFFIX = 10, APOSTROPHE = 11;
// A cell is one character: its code point in the low bits, and its kind in the top byte.
const CODE = 0x1fffff, KIND_SHIFT = 24, BLANK = (SPACE << KIND_SHIFT) | 32;
// The character folds to none or several; it may compose with the one before; it is a joiner.
const EXPANDS = 1 << 21, COMPOSES = 1 << 22, JOINS = 1 << 23;

/** Room for `size` numbers, in `array` itself if it has that. Its contents are not kept. */
const withRoom = (array, size) => (array.length >= size ? array : new Int32Array(2 * size));

/** The text in NFC. `normalize` alone takes quadratic time on a long run of unsorted marks. */
const compose = (text) => (/\p{M}{32}/u.test(text) ? canonicallyOrdered(text) : text).normalize("NFC");

/** The text decomposed, with each stretch of marks sorted by combining class. */
function canonicallyOrdered(text) {
  const characters = Array.from(text).flatMap((one) => Array.from(one.normalize("NFD")));
  const ranks = combiningRanks(new Set(characters));
  const stretches = [[]];
  for (const character of characters) {
    if (ranks.has(character)) stretches.at(-1).push(character);
    else stretches.push([character], []);
  }
  return stretches.map((stretch) => stretch.sort((a, b) => ranks.get(a) - ranks.get(b)).join("")).join("");
}

/** For each character whose combining class is not 0, a number in the order of those classes. */
function combiningRanks(characters) {
  // JavaScript gives no combining classes, but NFD swaps two marks if the first has the higher one.
  const swaps = (first, second) => (first + second).normalize("NFD") !== first + second;
  const LOWEST = "\u0334", HIGHEST = "\u0345";
  const movable = [...characters].filter((one) => swaps(one, LOWEST) || swaps(HIGHEST, one));
  const sorted = Array.from(movable.join("").normalize("NFD"));
  let rank = 0;
  return new Map(sorted.map((mark, at) => [mark, at && swaps(mark, sorted[at - 1]) ? ++rank : rank]));
}

/** Folds texts and cuts them into units. After `cut`, unit i is `cells` from `starts[i]` to `ends[i]`. */
class Splitter {
  constructor(characters, atSpaces) {
    this.atSpaces = atSpaces;
    this.cells = this.starts = this.ends = new Int32Array(0);
    this.folds = new Map();
    // A code point's entry, XOR the code point, is its folded cell. So most entries come in long runs.
    const table = (this.table = new Int32Array(0x110000));
    let code = 0;
    for (const [kind, length] of characters.kinds) {
      table.fill((KINDS.indexOf(kind) << KIND_SHIFT) | (kind === "j" ? JOINS : 0), code, (code += length));
    }
    code = 0;
    for (const gap of characters.composing) table[(code += gap)] |= COMPOSES;
    const unfolded = table.slice();
    code = 0;
    characters.folds.split("\n").forEach((fold, at) => {
      this.folds.set((code += characters.folded[at]), fold);
      const codes = Array.from(fold, (character) => character.codePointAt(0));
      table[code] = codes.length === 1 ? unfolded[codes[0]] | (codes[0] ^ code) : EXPANDS;
    });
  }

  /** The number of units in a text. */
  cut(text) {
    let size = this.fill(text, EXPANDS | COMPOSES | JOINS);
    if (size < 0) size = this.fill(this.normalise(text), 0);
    const { cells, atSpaces } = this;
    const starts = (this.starts = withRoom(this.starts, size));
    const ends = (this.ends = withRoom(this.ends, size));
    let length = 0;
    for (let at = 0; at < size; ) {
      const kind = cells[at] >> KIND_SHIFT;
      let end = at + 1;
      if (atSpaces ? kind !== SPACE : kind < MARK || kind > JOINER) {
        if (atSpaces) while (cells[end] >> KIND_SHIFT !== SPACE) end++;
        else end = unitEnd(cells, kind, end);
        starts[length] = at;
        ends[length++] = end;
      }
      at = end;
    }
    return length;
  }

  /** Fold a text into `cells` and give their number, or -1 if a character has one of the `refused` flags. */
  fill(text, refused) {
    const { table } = this;
    const cells = (this.cells = withRoom(this.cells, text.length + 2));
    let size = 0;
    for (let at = 0; at < text.length; at++) {
      let code = text.charCodeAt(at);
      if ((code & 0xfc00) === 0xd800 && (code = text.codePointAt(at)) > 0xffff) at++;
      const entry = table[code];
      if (entry & refused) return -1;
      cells[size++] = entry ^ code;
    }
    cells[size] = cells[size + 1] = BLANK;
    return size;
  }

  normalise(text) {
    return compose(this.fold(text).kept.join(""));
  }

  /** The folded characters but for stray joiners, and the stretch of `text` that each came from. */
  fold(text) {
    const kindOf = (character) => (character ? this.table[character.codePointAt(0)] >> KIND_SHIFT : SPACE);
    const folded = [], sources = [];
    let source = 0;
    for (const character of text) {
      const fold = this.folds.get(character.codePointAt(0)) ?? (kindOf(character) === SPACE ? " " : character);
      for (const part of fold) {
        folded.push(part);
        sources.push(source);
      }
      source += character.length;
    }
    const kept = [], starts = [], ends = [];
    folded.forEach((part, at) => {
      if (part === "\u200d" && (kindOf(folded[at - 1]) !== EMOJI || kindOf(folded[at + 1]) !== EMOJI)) return;
      kept.push(part);
      starts.push(sources[at]);
      // Reaching up to the next kept character takes in what was dropped, such as a skin tone.
      const own = sources[at] + (text.codePointAt(sources[at]) > 0xffff ? 2 : 1);
      ends.push(Math.max(own, sources[at + 1] ?? text.length));
    });
    return { kept, starts, ends };
  }

  /** For the text that was last cut, where each of its `length` units starts and ends in the original. */
  places(text, length) {
    const { kept, starts, ends } = this.fold(text);
    const origins = [];
    for (let first = 0, stop = 1; first < kept.length; first = stop++) {
      while (stop < kept.length && this.table[kept[stop].codePointAt(0)] & COMPOSES) stop++;
      const composed = stop - first > 1 ? compose(kept.slice(first, stop).join("")) : kept[first];
      for (const _ of composed) origins.push([starts[first], ends[stop - 1]]);
    }
    return [
      Array.from(this.starts.subarray(0, length), (start) => origins[start][0]),
      Array.from(this.ends.subarray(0, length), (end) => origins[end - 1][1]),
    ];
  }
}

/** The end of a unit whose first character is of this kind and stands just before `end`. */
function unitEnd(cells, kind, end) {
  if (kind === ASCII_LETTER && cells[end] >> KIND_SHIFT === SUFFIX) {
    while (cells[end] >> KIND_SHIFT === SUFFIX) end++;
  } else if (kind <= LETTER) {
    for (; ; end++) {
      while (cells[end] >> KIND_SHIFT <= MARK) end++;
      if (cells[end] >> KIND_SHIFT !== APOSTROPHE || cells[end + 1] >> KIND_SHIFT > LETTER) break;
    }
  } else if (kind <= UNSPACED) {
    while (cells[end] >> KIND_SHIFT === MARK) end++;
  } else if (kind === EMOJI) {
    while (cells[end] >> KIND_SHIFT === JOINER) end += 2;
  } else if (kind === FLAG && cells[end] >> KIND_SHIFT === FLAG) {
    end++;
  }
  return end;
}

/** Finds patterns, and the idf of known words, by a trie of their characters. Node 0 leads nowhere. */
class PatternFinder {
  constructor(patterns, words, idf) {
    const room = [...patterns, ...words].reduce((sum, spelling) => sum + spelling.length, 2);
    // A hash table of edges, each a parent, a code point and a child. Under half of it is filled.
    this.shift = Math.clz32(room) - 1;
    this.edges = new Int32Array(3 * 2 ** (32 - this.shift));
    this.nodes = 2;
    // For each node: the pattern that ends there, the beginning that does, the node from which the next
    // unit goes on, and the node of the longest shorter beginning in the same unit.
    this.whole = new Int32Array(room).fill(-1);
    this.beginning = new Int32Array(room).fill(-1);
    this.onward = new Int32Array(room);
    this.shorter = new Int32Array(room);
    this.idf = new Float64Array(room).fill(-1);
    this.sizes = patterns.map((pattern, at) => {
      const isBeginning = pattern.endsWith(ANY_ENDING);
      const units = (isBeginning ? pattern.slice(0, -1) : pattern).split(" ");
      (isBeginning ? this.beginning : this.whole)[this.add(units)] = at;
      return units.length;
    });
    words.forEach((word, at) => (this.idf[this.add([word])] = idf[at]));
    // So far `shorter` holds parents, which are numbered before their children.
    this.shorter.forEach((parent, node, shorter) => {
      if (this.beginning[parent] < 0) shorter[node] = shorter[parent];
    });
    this.counts = new Int32Array(patterns.length);
    this.found = [];
    this.walks = new Int32Array(0);
  }

  add(units) {
    let node = 0;
    for (const unit of units) {
      node = node ? (this.onward[node] ||= this.nodes++) : 1;
      for (const character of unit) {
        const code = character.codePointAt(0), slot = this.slot(node, code);
        if (!this.edges[slot]) {
          this.shorter[this.nodes] = node;
          this.edges.set([node, code, this.nodes++], slot);
        }
        node = this.edges[slot + 2];
      }
    }
    return node;
  }

  /** Where an edge is, or the empty slot where it would go. */
  slot(node, code) {
    const { edges } = this;
    let slot = 3 * (Math.imul(Math.imul(node, 0x632be5ab) + code, 0x9e3779b1) >>> this.shift);
    while (edges[slot] !== 0 && (edges[slot] !== node || edges[slot + 1] !== code)) {
      slot = slot + 3 === edges.length ? 0 : slot + 3;
    }
    return slot;
  }

  /** Whether a unit of the text that the splitter last cut is a known word. */
  knows({ cells, starts, ends }, unit) {
    let node = 1;
    for (let at = starts[unit]; node && at < ends[unit]; at++) node = this.edges[this.slot(node, cells[at] & CODE) + 2];
    return this.idf[node] >= 0;
  }

  /**
   * The patterns in the `length` units that the splitter last cut, shortest first and then in order of first
   * use. It sets their `counts`, and `known` and `unknown`. A map given as `uses` gets where each one starts.
   */
  find({ cells, starts, ends }, length, uses) {
    const { edges, whole, beginning, onward, shorter, idf, counts } = this;
    for (const pattern of this.found) counts[pattern] = 0;
    const found = (this.found = []);
    const note = (pattern, start) => {
      if (counts[pattern]++ === 0) {
        found.push(pattern);
        uses?.set(pattern, []);
      }
      uses?.get(pattern).push(start);
    };
    // A walk is the unit that it started at and the node that it has reached. All advance a unit at a time.
    const walks = (this.walks = withRoom(this.walks, 2 * length));
    let known = 0, unknown = length;
    for (let size = 0, alive = length; alive > 0; size++) {
      const before = alive;
      alive = 0;
      for (let walk = 0; walk < before; walk++) {
        const start = size ? walks[2 * walk] : walk, end = ends[start + size];
        let node = size ? walks[2 * walk + 1] : 1, at = starts[start + size];
        for (; at < end; at++) {
          const child = edges[this.slot(node, cells[at] & CODE) + 2];
          if (child === 0) break;
          node = child;
        }
        if (at === end) {
          if (whole[node] >= 0) note(whole[node], start);
          if (size === 0 && idf[node] >= 0) {
            known += idf[node];
            unknown--;
          }
          if (onward[node] !== 0 && start + size + 1 < length) {
            walks[2 * alive] = start;
            walks[2 * alive++ + 1] = onward[node];
          }
        }
        if (beginning[node] < 0) node = shorter[node];
        for (; node !== 0; node = shorter[node]) note(beginning[node], start);
      }
    }
    this.known = known;
    this.unknown = unknown;
    return found;
  }
}

/** A missing value is the empty text, and a number is its digits. */
function asText(value) {
  if (typeof value === "string") {
    if (value.length > MAX_TEXT_CHARACTERS && Array.from(value).length > MAX_TEXT_CHARACTERS) {
      throw new RangeError(`A text has over ${MAX_TEXT_CHARACTERS} characters, which is the limit. Shorten it.`);
    }
    return value;
  }
  if (value == null || Number.isNaN(value)) return "";
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  throw new TypeError("Expected one text, as a string. Call this once for each.");
}

/** The position of the first of the largest. */
function largest(values) {
  let best = 0;
  for (let at = 1; at < values.length; at++) if (values[at] > values[best]) best = at;
  return best;
}

/** The classes of a model, its functions of one text, and the parts of those that `explainerOf` needs. */
function scorerOf(model) {
  const { labels, terms, starts, weights, intercepts, cutoffs, other, overrides, frequency } = model;
  const classes = Object.freeze(labels.slice(0, intercepts[0].length));
  const splitter = new Splitter(model.characters, model.splitsAtSpaces);
  const finder = new PatternFinder(model.patterns, other?.words ?? [], other?.idf);
  const { counts, sizes } = finder;
  const classOf = Int32Array.from(model.classes);
  const overridesOf = model.patterns.map(() => null);
  overrides.forEach(({ pattern }, at) => (overridesOf[pattern] ??= []).push(at));

  const valueOf = (count) =>
    model.values[count - 1] ?? (frequency === "presence" ? 1 : frequency === "log" ? 1 + Math.log(count) : count);

  function probabilities(scores) {
    if (cutoffs) return scores.map((score) => 0.5 + 0.5 * Math.tanh(score / 2));
    if (model.saturation && scores.some((score, k) => score !== intercepts[0][k])) {
      const [height, knee] = model.saturation;
      const mean = scores.reduce((sum, score) => sum + score) / scores.length;
      scores = scores.map((score) => height * Math.asinh((score - mean) / knee));
    }
    const top = scores[largest(scores)];
    const odds = scores.map((score) => Math.exp(score - top));
    const total = odds.reduce((sum, part) => sum + part);
    return odds.map((part) => part / total);
  }

  /** What the rule for "none of these" makes of the text in which the finder last `found` patterns. */
  function fitOf(scores, found, nTerms, scale) {
    const { offset, learnt } = other, unknown = Math.max(finder.unknown - other.slips, 0);
    const familiar = (finder.known / (finder.known + unknown * other.unknownIdf + other.smoothing)) ** other.power;
    const top = scores[largest(scores)];
    let odds = 0, total = 0, likeness = 0, own = -Infinity;
    for (const score of scores) {
      odds += Math.exp(score - top);
      total += score;
    }
    if (offset === null) return { value: (1 / odds) * familiar, familiar, likeness };
    if (learnt) {
      for (const term of found) if (term < terms.length) likeness += valueOf(counts[term]) * learnt.weights[term];
      likeness *= scale;
      own = likeness + learnt.intercepts[Math.min(nTerms, intercepts.length - 1)];
    }
    const usual = total / scores.length + offset, most = Math.max(top, usual, own);
    const support = familiar * odds * Math.exp(top - most), against = Math.exp(usual - most) + Math.exp(own - most);
    return { value: support ? support / (support + against) : 0, familiar, likeness };
  }

  /** The terms speak first, then "none of these", and an override last. */
  function answer(text, uses) {
    const length = splitter.cut(text);
    const found = finder.find(splitter, length, uses);
    const scores = classes.map(() => 0);
    let nTerms = 0;
    for (const term of found) {
      if (term >= terms.length) continue;
      nTerms++;
      const value = valueOf(counts[term]);
      for (let cell = starts[term]; cell < starts[term + 1]; cell++) scores[classOf[cell]] += value * weights[cell];
    }
    const scale = model.lengthOffset === null ? 1 : 1 / Math.sqrt(length + model.lengthOffset);
    const start = intercepts[Math.min(nTerms, intercepts.length - 1)];
    for (let k = 0; k < scores.length; k++) scores[k] = scores[k] * scale + start[k];

    let given = cutoffs ? [...scores.keys()].filter((k) => scores[k] >= cutoffs[k]) : [largest(scores)];
    const fit = other ? fitOf(scores, found, nTerms, scale) : null;
    if (fit && fit.value < other.threshold) given = [scores.length];
    const applied = overrides.length ? applying(found, length, uses) : [];
    if (applied.length) {
      const overruling = applied.map(({ override }) => override.label);
      given = cutoffs ? [...new Set([...given, ...overruling])].sort((a, b) => a - b) : [overruling[0]];
    }
    return { length, scores, scale, start, given, fit, applied };
  }

  /** How sure an answer is. For tags, that is the least sure decision for or against any. */
  function confidence({ scores, given, fit, applied }) {
    if (applied.length) return 1;
    const shares = probabilities(scores);
    if (cutoffs) return shares.reduce((least, share, k) => Math.min(least, given.includes(k) ? share : 1 - share), 1);
    return given[0] === scores.length ? 1 - fit.value : shares[largest(scores)];
  }

  const isAnswered = (found) => model.minConfidence === null || confidence(found) >= model.minConfidence;

  /** The overrides with a use that no exception excuses, the winner first, each with those uses. */
  function applying(found, length, uses) {
    const present = found.flatMap((pattern) => overridesOf[pattern] ?? []).sort((a, b) => a - b);
    if (present.length && !uses) finder.find(splitter, length, (uses = new Map()));
    return present.flatMap((at) => {
      const override = overrides[at], excused = new Set();
      if (override.vetoes.some((exception) => uses.has(exception))) return [];
      for (const exception of override.excuses) {
        for (const start of uses.get(exception) ?? []) {
          for (let use = start; use + sizes[override.pattern] <= start + sizes[exception]; use++) excused.add(use);
        }
      }
      const left = uses.get(override.pattern).filter((use) => !excused.has(use));
      return left.length ? [{ override, uses: left }] : [];
    });
  }

  /** An answer's number on the scale of ordered labels. */
  function onScale({ scores }) {
    const [low, high] = model.scale;
    return low + (high - low) * probabilities(scores)[1];
  }

  function predict(text) {
    const found = answer(asText(text)), { given } = found;
    if (model.scale) return onScale(found);
    if (!isAnswered(found)) return null;
    return cutoffs ? given.map((at) => labels[at]) : labels[given[0]];
  }

  function predictProba(text) {
    if (model.scale) throw new TypeError("predictProba needs a model of classes, and this one gives each text a score.");
    return probabilities(answer(asText(text)).scores);
  }

  const knows = (unit) => finder.knows(splitter, unit);
  return { classes, predict, predictProba, answer, confidence, isAnswered, onScale, probabilities, valueOf, knows, splitter, sizes };
}
