// The label editor. A page gives it lines, and a way to keep what is decided about each.
//
// A line has an id, an image, a guess, a state (open, confirmed, skipped or rejected) and, once it
// is confirmed, a saved text. What is typed but not confirmed is its draft.

const DATA = JSON.parse(document.getElementById("data").textContent);
const LINES_SHOWN = 40;
const LEAST_IMAGE_HEIGHT = 31;
const RIGHT_TO_LEFT = /(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/gu;
const $ = (selector, within = document) => within.querySelector(selector);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A line in one script runs that script's way; the model's direction settles the others. */
function directionOf(text) {
  const others = text.replace(RIGHT_TO_LEFT, "");
  const [leftwards, rightwards] = [others !== text, /\p{L}/u.test(others)];
  return leftwards === rightwards ? DATA.direction : leftwards ? "rtl" : "ltr";
}

/** The browser's own storage. Each line has an entry, so that two tabs never undo each other. */
const memory = {
  works: true,
  get(name) {
    try {
      return JSON.parse(localStorage.getItem(`crnn:${DATA.key}:${name}`));
    } catch {
      this.works = false;
      return null;
    }
  },
  set(name, value) {
    try {
      if (value == null) localStorage.removeItem(`crnn:${DATA.key}:${name}`);
      else localStorage.setItem(`crnn:${DATA.key}:${name}`, JSON.stringify(value));
    } catch {
      this.works = false;
    }
  },
};

/** The text, with a mark on each doubtful shape that is still as it was guessed. */
function withDoubts(text, { guess, doubts = [] }) {
  const [typed, guessed] = [[...text], [...guess]];
  const most = Math.min(typed.length, guessed.length);
  let [head, tail] = [0, 0];
  while (head < most && typed[head] === guessed[head]) head++;
  while (head + tail < most && typed.at(-1 - tail) === guessed.at(-1 - tail)) tail++;
  const moved = (at) => (at >= guessed.length - tail ? at + typed.length - guessed.length : -1);
  const marked = new Set(doubts.map((at) => (at < head ? at : moved(at))));
  let at = 0;
  return [...new Intl.Segmenter().segment(text)].map(({ segment }) => {
    const isDoubtful = [...segment].map(() => marked.has(at++)).includes(true);
    return isDoubtful ? element("mark", {}, segment) : segment;
  });
}

/** The image, in as many strips as keep it legible. */
function strips(line, width, direction) {
  const count = Math.max(Math.ceil((line.aspect * LEAST_IMAGE_HEIGHT) / width), 1);
  return Array.from({ length: count }, (_, step) => {
    const boxes = (line.places ?? []).map(([start, end]) =>
      element("i", { style: `left: ${100 * start}%; width: ${100 * (end - start)}%` }),
    );
    const index = direction === "rtl" ? count - 1 - step : step;
    const style = `--strips: ${count}; --aspect: ${line.aspect}; --index: ${index}`;
    const image = element("img", { src: line.image, alt: "The line's image cannot be shown" });
    return element("span", { className: "strip", dir: "ltr", style }, element("span", {}, image, ...boxes));
  });
}

class Editor {
  /**
   * `page` has: `names` of the states; `rejectName`; `keep(line, state, text)`, which sets the line's
   * state or throws; `keepDraft(line)`; `second`, the name and action of F2; and optionally
   * `details(line)`, `onFocus(line)` and `onChange()`.
   */
  constructor(lines, page) {
    Object.assign(this, { lines, page, cards: new Map(), saving: Promise.resolve() });
    this.tabs = Object.entries({ open: "To do", ...page.names, all: "All" }).map(([state, name]) => {
      const button = element("button", { type: "button", onclick: () => this.show(state) }, `${name} `, element("b"));
      return { state, button };
    });
    $("#tabs").append(...this.tabs.map(({ button }) => button));
    const [earlier, later] = $("#pager").querySelectorAll("button");
    earlier.onclick = () => this.go(this.start - LINES_SHOWN);
    later.onclick = () => this.go(this.start + LINES_SHOWN);
    $("#alarm button").onclick = () => this.retry();
    this.setUpPalette();
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("beforeunload", (event) => {
      const isAtRisk = (line) => line.draft != null || line.state !== "open";
      if (!memory.works && lines.some(isAtRisk)) event.preventDefault();
    });
    new ResizeObserver(() => this.cards.forEach((card, line) => this.drawImage(line, card))).observe($("#lines"));
    this.show(lines.some((line) => this.isIn(line, "open")) ? "open" : "all");
  }

  textOf = (line) => line.draft ?? line.saved ?? line.guess;
  fieldOf = (line) => this.cards.get(line)?.querySelector("textarea");

  isIn(line, tab) {
    return tab === "all" || line.state === tab || (tab === "open" && line.draft != null && line.state === "confirmed");
  }

  /** The list stays as it is while one works through it, so that one can go back. */
  show(tab) {
    const lines = this.lines.filter((line) => this.isIn(line, tab));
    const isBegun = (line) => tab === "open" && line.draft != null;
    this.list = [...lines.filter(isBegun), ...lines.filter((line) => !isBegun(line))];
    for (const { state, button } of this.tabs) button.ariaPressed = state === tab;
    this.start = this.current = null;
    this.go(0);
    this.count();
  }

  go(index) {
    const last = Math.max(this.list.length - 1, 0);
    const start = Math.floor(Math.min(Math.max(index, 0), last) / LINES_SHOWN) * LINES_SHOWN;
    if (start !== this.start) this.draw(start);
    const line = this.list[Math.max(index, 0)];
    $("#end").hidden = Boolean(line);
    (line ? this.fieldOf(line) : $("#end")).focus({ preventScroll: true });
    (line ? this.cards.get(line) : $("#end")).scrollIntoView({ block: "center" });
  }

  draw(start) {
    this.start = start;
    const shown = this.list.slice(start, start + LINES_SHOWN);
    this.cards = new Map(shown.map((line) => [line, this.card(line)]));
    $("#lines").replaceChildren(...this.cards.values());
    shown.forEach((line) => this.refresh(line));
    const [earlier, place, later] = $("#pager").children;
    place.textContent = `${start + 1} to ${start + shown.length} of ${this.list.length.toLocaleString("en")}`;
    [earlier.disabled, later.disabled] = [!start, start + LINES_SHOWN >= this.list.length];
    $("#pager").hidden = earlier.disabled && later.disabled;
  }

  card(line) {
    const field = element("textarea", { rows: 1, spellcheck: false, autocapitalize: "off", ariaLabel: `Text of ${line.id}` });
    field.oninput = () => this.edit(line, field.value.replace(/[\r\n]+$/, "").replace(/[\r\n]+/g, " "));
    field.onfocus = () => this.focused(line);
    const button = (name, action) =>
      element("button", { type: "button", tabIndex: -1, onclick: () => (field.focus(), action(line)) }, name);
    const head = element(
      "div",
      { className: "head" },
      element("span", { className: "note" }, element("bdi", {}, line.id), " · ", element("bdi", {}, line.note)),
      element("span", { className: "badge" }),
      button(this.page.second.name, this.page.second.action),
      button(this.page.rejectName, () => this.decide(line, "rejected")),
      button("Skip", () => this.decide(line, "skipped")),
      Object.assign(button("Confirm", () => this.decide(line, "confirmed")), { className: "primary" }),
    );
    return element(
      "article",
      {},
      head,
      element("div", { className: "image", onclick: () => field.focus() }),
      this.page.details?.(line) ?? "",
      element("div", { className: "field" }, element("div", { ariaHidden: true }), field),
      element("p", { className: "note invisible" }),
      element("p", { className: "problem", role: "status" }),
    );
  }

  drawImage(line, card) {
    const [image, direction] = [$(".image", card), directionOf(this.textOf(line))];
    const width = Math.max(image.clientWidth, 200);
    if (image.dataset.drawn === `${width} ${direction}`) return;
    Object.assign(image, { dir: direction }).dataset.drawn = `${width} ${direction}`;
    image.replaceChildren(...strips(line, width, direction));
  }

  refresh(line) {
    const card = this.cards.get(line);
    if (!card) return;
    const [text, field, state] = [this.textOf(line), this.fieldOf(line), line.state];
    if (field.value !== text) field.value = text;
    $(".field", card).dir = directionOf(text);
    $(".field div", card).replaceChildren(...(line.saved == null ? withDoubts(text, line) : [text]), " ");
    const isEdited = line.draft != null && (state === "open" || line.state === "confirmed");
    card.dataset.state = line.failed ? "failed" : isEdited ? "edited" : state;
    const names = { ...this.page.names, failed: "Not saved", edited: "Edited" };
    $(".badge", card).textContent = names[card.dataset.state] ?? "";
    const invisible = [...new Set(text)].map((symbol) => DATA.signs[symbol]).filter(Boolean);
    Object.assign($(".invisible", card), { hidden: !invisible.length, textContent: `Invisible here: ${invisible.join(", ")}` });
    Object.assign($(".problem", card), { hidden: !line.problem, textContent: line.problem ?? "" });
    this.drawImage(line, card);
  }

  count() {
    const sizeOf = (tab) => this.lines.filter((line) => this.isIn(line, tab)).length;
    for (const { state, button } of this.tabs) $("b", button).textContent = sizeOf(state).toLocaleString("en");
    const left = sizeOf("open") + sizeOf("skipped");
    Object.assign($("#progress"), { max: this.lines.length || 1, value: this.lines.length - left });
    const failed = this.lines.filter((line) => line.failed);
    $("#alarm").hidden = !failed.length && memory.works;
    $("#alarm button").hidden = !failed.length;
    $("#alarm span").textContent = failed.length
      ? `${failed.length === 1 ? "1 line is" : `${failed.length} lines are`} not saved. ${failed.at(-1).problem}`
      : "This browser stores nothing for this page, so a reload would lose what is not yet in a file.";
    this.page.onChange?.();
  }

  focused(line) {
    this.cards.get(this.current)?.classList.remove("current");
    this.cards.get((this.current = line)).classList.add("current");
    this.page.onFocus?.(line);
  }

  edit(line, text) {
    line.draft = text === (line.saved ?? line.guess) ? null : text;
    line.failed = line.problem = null;
    this.page.keepDraft(line);
    this.refresh(line);
    this.count();
  }

  /** Replaces the selection, or everything, in a way that the browser can undo. */
  type(text, { all = false } = {}) {
    const field = this.fieldOf(this.current);
    if (!field) return;
    field.focus();
    if (all) field.select();
    document.execCommand(text ? "insertText" : "delete", false, text);
  }

  decide(line, state) {
    const text = this.textOf(line);
    if (state === "confirmed" && !text.trim()) {
      line.problem = `Type the line's text, or choose Skip or ${this.page.rejectName}.`;
      return this.refresh(line);
    }
    // Skipping a finished line only passes it.
    if (state !== "skipped" || line.saved == null) this.save(line, state, text);
    this.go(this.list.indexOf(line) + 1);
  }

  /** One at a time and in order, without making the typist wait. */
  save(line, state, text) {
    this.saving = this.saving.then(async () => {
      try {
        await this.page.keep(line, state, text);
        if (state !== "skipped" && line.draft === text) line.draft = null;
        line.failed = line.problem = null;
      } catch (error) {
        [line.failed, line.problem] = [{ state, text }, error.message];
        if (state === "confirmed") line.draft ??= text;
      }
      this.page.keepDraft(line);
      this.refresh(line);
      this.count();
    });
  }

  retry() {
    for (const line of this.lines.filter((each) => each.failed)) this.save(line, line.failed.state, line.failed.text);
    this.fieldOf(this.current)?.focus();
  }

  onKey(event) {
    const { key, target } = event;
    const [line, isInField] = [this.current, target === this.fieldOf(this.current)];
    if (event.isComposing || event.keyCode === 229 || !line) return;
    const index = this.list.indexOf(line) + (target.id === "end");
    const hasOneRow = target.id === "end" || (isInField && target.clientHeight < 2 * parseFloat(getComputedStyle(target).lineHeight));
    const step = { PageUp: -1, PageDown: 1, ...(hasOneRow && { ArrowUp: -1, ArrowDown: 1 }) }[key];
    if (key === "Enter" && isInField) {
      // A key that is held down must not confirm lines that nobody has read.
      if (!event.repeat) this.decide(line, event.altKey ? "rejected" : event.shiftKey ? "skipped" : "confirmed");
    } else if (step && !event.shiftKey && !event.ctrlKey) this.go(Math.min(index + step, this.list.length));
    else if (key === "Escape" && isInField) this.type(line.saved ?? line.guess, { all: true });
    else if (key === "Escape" || (key === "F4" && !isInField)) this.fieldOf(line)?.focus();
    else if (key === "F4" && !event.altKey && !event.ctrlKey) $("#palette button").focus();
    else if (key === "F2") this.page.second.action(line);
    else return;
    event.preventDefault();
  }

  setUpPalette() {
    const [row, adder] = $("#palette").children;
    const draw = () => {
      const symbols = new Set([...(memory.get("palette") ?? []), ...DATA.palette]);
      row.replaceChildren(...[...symbols].map((symbol) => {
        const shown = DATA.signs[symbol] ?? symbol.replace(/^\p{M}/u, "◌$&");
        const title = `U+${symbol.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
        return element("button", { type: "button", tabIndex: -1, title, onclick: () => this.type(symbol) }, shown);
      }));
    };
    adder.onchange = () => {
      const typed = adder.value.replace(/U\+(10[\da-f]{4}|[\da-f]{2,5})/gi, (_, code) => String.fromCodePoint(parseInt(code, 16)));
      const added = [...typed].filter((symbol) => !/[ \p{Cc}\p{Cs}]/u.test(symbol));
      memory.set("palette", [...new Set([...added, ...(memory.get("palette") ?? [])])]);
      adder.value = "";
      draw();
    };
    $("#palette").onkeydown = ({ key, target }) => {
      const [all, step] = [[...row.children, adder], { ArrowLeft: -1, ArrowRight: 1 }[key]];
      if (step && !target.value) all.at((all.indexOf(target) + step) % all.length).focus();
    };
    draw();
  }
}
