
// The corrections and the interactions that result from them. archive/corrections.py applies the same rules.

const SIDES = ["left", "right"];

const getKey = (correction) =>
  JSON.stringify(["recording", "side", "start_s", "end_s", "rejected", "trim", "object_name"].map((key) => correction[key]));

const covers = (correction, item) =>
  item.side === correction.side && correction.start_s <= item.start_s && item.end_s <= correction.end_s;

const conflicts = (a, b) =>
  a.recording === b.recording && a.side === b.side && (covers(a, b) || (a.start_s < b.end_s && b.start_s < a.end_s));

const getDuration = (item) => item.end_s - item.start_s;

/** Return a row of the page: a correction with the detected `parts` that it covers, or one detected interaction. */
function createRow(recording, parts, correction = null) {
  const span = correction ?? parts[0];
  const [start_s, end_s] = correction?.trim ?? [span.start_s, span.end_s];
  const keptParts = parts.filter((part) => part.start_s <= end_s && start_s <= part.end_s);
  const byDuration = keptParts.toSorted((a, b) => getDuration(b) - getDuration(a));
  const findValue = (key) => byDuration.find((part) => part[key])?.[key] ?? null;
  return {
    id: JSON.stringify([recording.name, span.side, span.start_s]),
    recording,
    correction,
    span,
    parts: keptParts,
    side: span.side,
    start_s,
    end_s,
    grasp: findValue("grasp"),
    objectId: findValue("object_id"),
    objectName: correction?.object_name ?? findValue("object_name"),
    thumbnail: findValue("thumbnail"),
    status: correction ? (correction.rejected ? "rejected" : "reviewed") : "unreviewed",
  };
}

/** Return the row's correction with `changes` applied, or a new one. */
function createCorrection(row, changes) {
  const { side, start_s, end_s } = row.span;
  const defaults = { recording: row.recording.name, side, start_s, end_s, rejected: false, trim: null, object_name: null };
  return { ...defaults, ...row.correction, ...changes };
}

function createMergedCorrection(first, second) {
  const isTrimmed = first.start_s !== first.span.start_s || second.end_s !== second.span.end_s;
  return createCorrection(first, {
    end_s: second.span.end_s,
    rejected: false,
    trim: isTrimmed ? [first.start_s, second.end_s] : null,
    object_name: first.correction?.object_name ?? second.correction?.object_name ?? null,
  });
}

/** A page on disk cannot write a file by itself, so changes stay in the browser until the tables include them. */
class Review {
  #recordings;
  #applied;
  #storageKey = `hoi corrections ${location.pathname}`;

  constructor(recordings, appliedCorrections) {
    this.#recordings = recordings;
    this.#applied = appliedCorrections;
    this.isStored = true;
    const { added, removedKeys } = this.#readChanges();
    const removed = new Set(removedKeys);
    this.corrections = appliedCorrections.filter((correction) => !removed.has(getKey(correction)));
    this.add(added);
  }

  get changeCount() {
    const { added, removedKeys } = this.#computeChanges();
    return Math.max(added.length, removedKeys.length);
  }

  /** Add `corrections` in place of those that they overlap. */
  add(corrections) {
    const byRecording = Map.groupBy(corrections, (correction) => correction.recording);
    const isReplaced = (old) => byRecording.get(old.recording)?.some((correction) => conflicts(correction, old));
    this.#setCorrections([...this.corrections.filter((old) => !isReplaced(old)), ...corrections]);
  }

  remove(correction) {
    this.#setCorrections(this.corrections.filter((other) => other !== correction));
  }

  discardChanges() {
    this.#setCorrections(this.#applied);
  }

  serialize() {
    const lines = this.corrections.map((correction) => `  ${JSON.stringify(correction)}`).sort();
    return `{"corrections": [\n${lines.join(",\n")}\n]}\n`;
  }

  #setCorrections(corrections) {
    this.corrections = corrections;
    const byRecording = Map.groupBy(corrections, (correction) => correction.recording);
    this.rows = this.#recordings.flatMap((recording) => {
      const uncovered = new Set(recording.detected);
      const corrected = (byRecording.get(recording.name) ?? []).map((correction) => {
        const parts = recording.detected.filter((item) => covers(correction, item));
        parts.forEach((part) => uncovered.delete(part));
        return createRow(recording, parts, correction);
      });
      const detected = [...uncovered].map((item) => createRow(recording, [item]));
      return [...corrected, ...detected].sort((a, b) => a.span.start_s - b.span.start_s);
    });
    try {
      localStorage.setItem(this.#storageKey, JSON.stringify(this.#computeChanges()));
    } catch {
      this.isStored = false; // the browser's storage is disabled or full
    }
  }

  #computeChanges() {
    const appliedKeys = new Set(this.#applied.map(getKey));
    return {
      added: this.corrections.filter((correction) => !appliedKeys.has(getKey(correction))),
      removedKeys: [...appliedKeys.difference(new Set(this.corrections.map(getKey)))],
    };
  }

  #readChanges() {
    const noChanges = { added: [], removedKeys: [] };
    try {
      return JSON.parse(localStorage.getItem(this.#storageKey)) ?? noChanges;
    } catch {
      return noChanges;
    }
  }
}
