// Decisions go to the server at once. Drafts, and whatever could not be sent, stay in the browser.

const address = (line, part = "") => `/lines/${line.number}${part}${location.search}`;
const pane = $("#page");

for (const line of DATA.lines) {
  line.image = address(line, "/image");
  line.draft = memory.get(`line:${line.id}`);
  if (line.draft === line.saved) line.draft = null;
}

async function keep(line, state, text) {
  const body = JSON.stringify({ state, text, seen: line.saved });
  const headers = { "Content-Type": "application/json" };
  let response, answer;
  try {
    const signal = AbortSignal.timeout(10_000);
    response = await fetch(address(line), { method: "POST", headers, body, signal, keepalive: true });
    answer = await response.json();
  } catch {
    throw new Error("crnn transcribe does not answer. Start it again and open its new address; your text will be there.");
  }
  if ("saved" in answer) line.saved = answer.saved;
  if (!response.ok) throw new Error(answer.error);
  line.state = answer.state;
}

function showPage(line) {
  if (pane.hidden) return;
  const [picture, remark] = pane.children;
  [picture.hidden, remark.hidden] = [!line.page, Boolean(line.page)];
  if (!line.page) return;
  const [key, width, height] = line.page;
  if (pane.dataset.key !== key) Object.assign($("img", pane), { src: address(line, "/page"), style: `aspect-ratio: ${width / height}` });
  pane.dataset.key = key;
  $("svg", pane).setAttribute("viewBox", `0 0 ${width} ${height}`);
  $("polygon", pane).setAttribute("points", line.outline.join(" "));
  pane.scrollTop = (picture.clientHeight * line.outline[0][1]) / height - pane.clientHeight / 3;
}

function togglePage(line) {
  pane.hidden = !pane.hidden;
  showPage(line);
}

new Editor(DATA.lines, {
  names: { confirmed: "Confirmed", skipped: "Skipped", rejected: "Rejected" },
  rejectName: "Reject",
  second: { name: "Page", action: togglePage },
  keep,
  keepDraft: (line) => memory.set(`line:${line.id}`, line.draft),
  onFocus: showPage,
});

$("#train").onclick = async ({ target }) => {
  const name = target.textContent;
  await navigator.clipboard.writeText($("#command").textContent);
  Object.assign(target, { textContent: "Copied", disabled: true });
  setTimeout(() => Object.assign(target, { textContent: name, disabled: false }), 1500);
};
