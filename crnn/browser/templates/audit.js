// The audit keeps its decisions in the browser, and hands them over as a file.

const lines = DATA.lines;

/** A decision holds only for the label that it was made about. */
function recall(line) {
  const kept = memory.get(`line:${line.id}`);
  const { state = "open", saved = null, draft = null } = kept?.label === line.label ? kept : {};
  Object.assign(line, { state, saved, draft });
}

/** What was confirmed, or typed and left standing. */
function correctionOf(line) {
  const isSetAside = line.state === "skipped" || line.state === "rejected";
  const text = line.draft?.trim() && !isSetAside ? line.draft : line.saved;
  return text === line.label ? null : text;
}

/** As `crnn.files.rows.tsv_row` writes it. */
function tsvRow(id, text) {
  const cells = [id.replaceAll("\t", "\\t").replaceAll("\n", "\\n").replaceAll("\r", "\\r"), text];
  const needsQuotes = id.startsWith('"') || /[\t\r\n]|^"[^"]*(""[^"]*)+"$/.test(text);
  return `${cells.map((cell) => (needsQuotes ? `"${cell.replaceAll('"', '""')}"` : cell)).join("\t")}\n`;
}

function rows() {
  const corrected = lines.filter((line) => correctionOf(line) != null);
  return [...new Map([...DATA.earlier, ...corrected.map((line) => [line.id, tsvRow(line.id, correctionOf(line))])]).values()];
}

function download() {
  // A byte of a file name that is not UTF-8 came as a lone surrogate.
  const parts = rows().join("").split(/([\udc80-\udcff])/u);
  const bytes = parts.map((part, index) => (index % 2 ? Uint8Array.of(part.charCodeAt(0) & 0xff) : part));
  element("a", { href: URL.createObjectURL(new Blob(bytes)), download: "corrections.tsv" }).click();
}

function comparison(line) {
  const row = (name, text, pieces, tag) => {
    const piece = ([part, kind]) => (kind === "same" ? part : element(tag, { className: kind }, part));
    return [element("dt", {}, name), element("dd", { dir: directionOf(text) }, ...pieces.map(piece))];
  };
  const [label, guess] = line.pieces;
  return element("dl", {}, ...row("Label", line.label, label, "del"), ...row("Suggestion", line.guess, guess, "ins"));
}

lines.forEach(recall);
const editor = new Editor(lines, {
  names: { confirmed: "Corrected", rejected: "Label kept", skipped: "Skipped" },
  rejectName: "Keep label",
  second: { name: "Start from label", action: (line) => editor.type(line.label, { all: true }) },
  details: comparison,
  keep(line, state, text) {
    line.state = state === "confirmed" && text === line.label ? "rejected" : state;
    line.saved = line.state === "confirmed" ? text : null;
  },
  keepDraft({ id, label, state, saved, draft }) {
    memory.set(`line:${id}`, state === "open" && draft == null ? null : { label, state, saved, draft });
  },
  onChange() {
    const count = rows().length;
    const textContent = `Download corrections.tsv${count ? ` (${count})` : ""}`;
    Object.assign($("#download"), { disabled: !count, textContent });
  },
});

$("#download").onclick = download;
addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey) || event.altKey) return;
  event.preventDefault();
  $("#download").click();
});
addEventListener("storage", () => {
  for (const line of lines) {
    recall(line);
    editor.refresh(line);
  }
  editor.count();
});
