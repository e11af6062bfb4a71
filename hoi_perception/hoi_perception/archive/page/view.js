
// Draws the page and handles its controls. File and object names reach the document only as text nodes.

const CARDS_PER_PAGE = 60;
const TIMELINE_WIDTH = 1000;
const LANE_HEIGHT = 10;
const MIN_BAR_WIDTH = 2;
const CORRECTIONS_FILENAME = "corrections.json";

const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const review = new Review(data.recordings, data.corrections);
const player = getElement("player");
const view = { rows: [], objectLabel: null, pageIndex: 0, selectedId: null, playingPart: null, savedText: null };
let fileHandle = null;

function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

function createSvgElement(tagName, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function formatTime(time_s) {
  const tenths = Math.round(time_s * 10);
  const minutes = Math.floor(tenths / 600);
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  if (minutes < 60) return `${minutes}:${seconds}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const getObjectLabel = (row) => row.objectName ?? "unnamed";
const getTitle = (row) => row.objectName ?? (row.objectId ? `object ${row.objectId}` : "unnamed");
const getSelectedRow = () => review.rows.find((row) => row.id === view.selectedId);
const isCounted = (row) => row.status !== "rejected";
const includesText = (text, query) => text.toLowerCase().includes(query);

function findNextRow(row) {
  const laterRows = review.rows.slice(review.rows.indexOf(row) + 1);
  return laterRows.find((other) => other.recording === row.recording && other.side === row.side && isCounted(other));
}

function render() {
  const filters = Object.fromEntries(new FormData(getElement("filters")));
  const query = filters.text.trim().toLowerCase();
  const rows = review.rows.filter(
    (row) =>
      (includesText(row.recording.source, query) || includesText(getTitle(row), query)) &&
      ["side", "grasp", "status"].every((key) => !filters[key] || row[key] === filters[key]) &&
      getDuration(row) >= Number(filters.duration),
  );
  const groups = groupByObject(rows);
  if (!groups.has(view.objectLabel)) view.objectLabel = null;
  view.rows = groups.get(view.objectLabel) ?? [...groups.values()].flat();
  renderHeader();
  renderRecordings(query);
  renderObjects(groups);
  renderGallery();
  renderEditor();
}

/** Return the rows by object name, the most frequent first. One object's rows within a recording are adjacent. */
function groupByObject(rows) {
  const recordingIndices = new Map(data.recordings.map((recording, index) => [recording, index]));
  const sortedRows = rows.toSorted(
    (a, b) => recordingIndices.get(a.recording) - recordingIndices.get(b.recording) || a.objectId - b.objectId,
  );
  return new Map([...Map.groupBy(sortedRows, getObjectLabel)].sort(([, a], [, b]) => b.length - a.length));
}

function renderHeader() {
  const recordingCount = formatCount(data.recordings.length, "recording");
  getElement("totals").textContent = `${recordingCount}, ${formatCount(review.rows.filter(isCounted).length, "interaction")}`;
  const changeCount = review.changeCount;
  let status = changeCount ? formatCount(changeCount, "unsaved change") : "";
  if (changeCount && view.savedText === review.serialize()) {
    status = `With ${CORRECTIONS_FILENAME} beside this page, run “hoi export” on its directory to update the tables`;
  }
  getElement("save-status").textContent = status;
  getElement("save").disabled = !changeCount;
  getElement("discard").hidden = !changeCount;
}

function renderRecordings(query) {
  const rowsByRecording = Map.groupBy(view.rows.filter(isCounted), (row) => row.recording);
  const recordings = data.recordings.filter((item) => rowsByRecording.has(item) || includesText(item.source, query));
  const elements = recordings.map((recording) => {
    const rows = rowsByRecording.get(recording) ?? [];
    const [start_s, end_s] = recording.span;
    const clock = recording.clock?.slice(0, 16).replace("T", " ");
    const details = [clock, formatTime(end_s - start_s), formatCount(rows.length, "interaction")].filter(Boolean);
    const title = createElement("a", recording.report ? { href: recording.report } : {}, recording.source);
    const label = createElement("div", { title: recording.name }, title, createElement("small", {}, details.join(" · ")));
    return createElement("div", { className: "recording" }, label, createTimeline(recording, rows));
  });
  getElement("recordings").replaceChildren(...elements);
}

/** Return one lane for each hand. All bars of a kind are one path, so that thousands draw quickly. */
function createTimeline(recording, rows) {
  const [origin_s, end_s] = recording.span;
  const scale = TIMELINE_WIDTH / Math.max(end_s - origin_s, 0.001);
  const viewBox = `0 0 ${TIMELINE_WIDTH} ${SIDES.length * LANE_HEIGHT}`;
  const svg = createSvgElement("svg", { viewBox, preserveAspectRatio: "none", role: "img", "aria-label": "Timeline" });
  SIDES.forEach((side, laneIndex) => {
    const appendBars = (className, intervals) => {
      const bars = intervals.map(([from_s, to_s]) => {
        const width = Math.max((to_s - from_s) * scale, MIN_BAR_WIDTH);
        return `M${(from_s - origin_s) * scale} ${laneIndex * LANE_HEIGHT + 1}h${width}v${LANE_HEIGHT - 2}h${-width}z`;
      });
      svg.append(createSvgElement("path", { class: className, d: bars.join("") }));
    };
    const toIntervals = (items) => items.filter((row) => row.side === side).map((row) => [row.start_s, row.end_s]);
    appendBars("valid", recording.valid);
    appendBars("in-view", recording.in_view[side]);
    appendBars(side, toIntervals(rows));
    appendBars("selection", toIntervals(rows.filter((row) => row.id === view.selectedId)));
  });
  svg.onclick = (event) => {
    const bounds = svg.getBoundingClientRect();
    const time_s = origin_s + (((event.clientX - bounds.left) / bounds.width) * TIMELINE_WIDTH) / scale;
    const side = SIDES[event.clientY < bounds.top + bounds.height / 2 ? 0 : 1];
    const getDistance = (row) => Math.max(row.start_s - time_s, time_s - row.end_s);
    selectRow(rows.filter((row) => row.side === side).sort((a, b) => getDistance(a) - getDistance(b))[0]);
  };
  return svg;
}

function renderObjects(groups) {
  const buttons = [...groups].map(([label, rows]) => {
    const isActive = label === view.objectLabel;
    const onclick = () => {
      view.objectLabel = isActive ? null : label;
      view.pageIndex = 0;
      render();
    };
    return createElement("button", { ariaPressed: String(isActive), onclick }, `${label} (${rows.length})`);
  });
  getElement("objects").replaceChildren(...buttons);
  const names = new Set(review.rows.map((row) => row.objectName).filter(Boolean));
  getElement("known-names").replaceChildren(...[...names].map((value) => createElement("option", { value })));
}

function renderGallery() {
  const pageCount = Math.max(Math.ceil(view.rows.length / CARDS_PER_PAGE), 1);
  view.pageIndex = Math.min(view.pageIndex, pageCount - 1);
  const firstIndex = view.pageIndex * CARDS_PER_PAGE;
  getElement("gallery").replaceChildren(...view.rows.slice(firstIndex, firstIndex + CARDS_PER_PAGE).map(createCard));
  getElement("match-count").textContent = `${formatCount(view.rows.length, "interaction")} shown`;
  getElement("pages").hidden = pageCount === 1;
  getElement("page-number").textContent = `Page ${view.pageIndex + 1} of ${pageCount}`;
  getElement("previous-page").disabled = view.pageIndex === 0;
  getElement("next-page").disabled = view.pageIndex === pageCount - 1;
}

function createCard(row) {
  const properties = { className: `card ${row.status}`, ariaCurrent: String(row.id === view.selectedId) };
  const timing = `${formatTime(row.start_s)} · ${getDuration(row).toFixed(1)} s`;
  return createElement(
    "button",
    { ...properties, title: `${row.recording.source}, ${row.side} hand`, onclick: () => selectRow(row) },
    row.thumbnail ? createElement("img", { src: row.thumbnail, alt: "" }) : createElement("span", { className: "placeholder" }),
    createElement("b", {}, `${row.status === "reviewed" ? "✓ " : ""}${getTitle(row)}`),
    createElement("small", {}, createElement("i", { className: row.side }), timing),
    createElement("small", {}, row.recording.source),
  );
}

function renderEditor() {
  const row = getSelectedRow();
  getElement("hint").hidden = Boolean(row);
  getElement("editor").hidden = !row;
  if (!row) return;
  const times = `${formatTime(row.start_s)} to ${formatTime(row.end_s)}`;
  const endReason = row.parts.at(-1)?.end_reason?.replaceAll("_", " ");
  const details = [`${row.side} hand`, times, row.grasp, endReason && `end: ${endReason}`, row.status];
  getElement("selection-source").textContent = row.recording.source;
  getElement("selection-details").textContent = details.filter(Boolean).join(" · ");
  getElement("merge").disabled = !findNextRow(row);
  getElement("undo").disabled = !row.correction;
  getElement("name-all").disabled = !row.objectId;
  const { start, end } = getElement("trim").elements;
  const limits = { min: row.span.start_s, max: row.span.end_s };
  Object.assign(start, limits, { value: row.start_s });
  Object.assign(end, limits, { value: row.end_s });
  end.setCustomValidity("");
  getElement("naming").elements.objectName.value = row.objectName ?? "";
}

function selectRow(row) {
  if (!row) return;
  view.selectedId = row.id;
  const rowIndex = view.rows.indexOf(row);
  if (rowIndex >= 0) view.pageIndex = Math.floor(rowIndex / CARDS_PER_PAGE);
  render();
  playPart(row.parts.find((part) => part.clip));
}

function selectNeighbor(offset) {
  selectRow(view.rows[view.rows.indexOf(getSelectedRow()) + offset]);
  document.querySelector(".card[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

function playPart(part) {
  view.playingPart = part;
  player.hidden = !part;
  getElement("no-clip").hidden = Boolean(part);
  if (!part) return player.pause();
  // A media fragment skips what was trimmed from the start.
  const { start_s } = getSelectedRow();
  player.src = start_s > part.start_s ? `${part.clip}#t=${(start_s - part.clip_start_s).toFixed(3)}` : part.clip;
  player.play().catch(() => {}); // it is rejected when another clip is selected first
}

/** A merged interaction plays the clips of its parts in turn. */
function playNextPart() {
  const parts = getSelectedRow()?.parts.filter((part) => part.clip) ?? [];
  const nextPart = parts[parts.indexOf(view.playingPart) + 1];
  if (nextPart) playPart(nextPart);
}

function applyCorrections(corrections) {
  review.add(corrections);
  render();
}

function correctSelection(changes) {
  applyCorrections([createCorrection(getSelectedRow(), changes)]);
}

/** Accept or reject the selection, and select the row that followed it. */
function reviewSelection(rejected) {
  const row = getSelectedRow();
  if (!row) return;
  const nextId = view.rows[view.rows.indexOf(row) + 1]?.id;
  correctSelection({ rejected });
  selectRow(review.rows.find((other) => other.id === nextId));
}

function copyPlayerTime(input) {
  if (!view.playingPart) return;
  const time_s = view.playingPart.clip_start_s + player.currentTime;
  input.value = Math.min(Math.max(time_s, input.min), input.max).toFixed(3);
  getElement("trim").elements.end.setCustomValidity("");
}

async function saveCorrections() {
  const text = review.serialize();
  if (window.showSaveFilePicker) {
    try {
      fileHandle ??= await window.showSaveFilePicker({ suggestedName: CORRECTIONS_FILENAME });
      const stream = await fileHandle.createWritable();
      await stream.write(text);
      await stream.close();
    } catch (error) {
      fileHandle = null;
      if (error.name !== "AbortError") getElement("save-status").textContent = `Not saved: ${error.message}`;
      return;
    }
  } else {
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    createElement("a", { href, download: CORRECTIONS_FILENAME }).click();
  }
  view.savedText = text;
  renderHeader();
}

function changePage(offset) {
  view.pageIndex += offset;
  renderGallery();
}

const clickHandlers = {
  save: saveCorrections,
  accept: () => reviewSelection(false),
  reject: () => reviewSelection(true),
  merge: () => applyCorrections([createMergedCorrection(getSelectedRow(), findNextRow(getSelectedRow()))]),
  "start-here": () => copyPlayerTime(getElement("trim").elements.start),
  "end-here": () => copyPlayerTime(getElement("trim").elements.end),
  "previous-page": () => changePage(-1),
  "next-page": () => changePage(1),
  undo() {
    review.remove(getSelectedRow().correction);
    render();
  },
  discard() {
    if (!confirm("Discard the changes that the tables do not include yet?")) return;
    review.discardChanges();
    render();
  },
};
for (const [id, handler] of Object.entries(clickHandlers)) getElement(id).onclick = handler;

getElement("filters").oninput = () => {
  view.pageIndex = 0;
  render();
};
getElement("trim").oninput = () => getElement("trim").elements.end.setCustomValidity("");
getElement("trim").onsubmit = ({ target: { elements: { start, end } } }) => {
  if (start.valueAsNumber < end.valueAsNumber) return correctSelection({ trim: [start.valueAsNumber, end.valueAsNumber] });
  end.setCustomValidity("The end must be after the start.");
  end.reportValidity();
};
getElement("naming").onsubmit = ({ target, submitter }) => {
  const selected = getSelectedRow();
  const hasSameObject = (row) => row.recording === selected.recording && row.objectId === selected.objectId;
  const rows = submitter?.id === "name-all" ? review.rows.filter(hasSameObject) : [selected];
  applyCorrections(rows.map((row) => createCorrection(row, { object_name: target.elements.objectName.value.trim() || null })));
};
document.addEventListener("submit", (event) => event.preventDefault());
player.onended = playNextPart;

const keyHandlers = {
  ArrowLeft: () => selectNeighbor(-1),
  ArrowRight: () => selectNeighbor(1),
  a: () => reviewSelection(false),
  x: () => reviewSelection(true),
};
document.onkeydown = (event) => {
  if (event.target.matches("input, select, video") || event.ctrlKey || event.metaKey || event.altKey) return;
  keyHandlers[event.key]?.();
};
window.onbeforeunload = (event) => {
  if (!review.isStored && review.changeCount && view.savedText !== review.serialize()) event.preventDefault();
};

getElement("failures").hidden = !data.failures.length;
document
  .querySelector("#failures ul")
  .append(...data.failures.map(({ source, cause }) => createElement("li", {}, createElement("b", {}, source), `: ${cause}`)));
render();
