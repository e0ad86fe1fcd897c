// What the page says about the recording as a whole, and about what is kept out of sight.

const MOST_ENTRIES = 8;
/** Idle threads with more than this part of the time crowd the others out. */
const CROWD = 0.55;

/** @param {Profile} profile */
function describe({ recording, base, threads }) {
  const count = sum(threads, (thread) => thread.count);
  const start = new Date(recording.startUnixNs / 1e6);
  const facts = [
    recording.durationNs && `${duration(recording.durationNs)} of wall-clock time`,
    count && counted(count, "thread"),
    recording.periodNs && `${Math.round(1e9 / recording.periodNs)} Hz`,
    recording.startUnixNs && start.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  ];
  document.title = recording.command ? `${recording.command} · wcprof` : "wcprof";
  byId("command").textContent = byId("command").title = recording.command || "Profile";
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  byId("comparison").hidden = byId("comparison-notice").hidden = !base;
  byId("filter-notice").hidden = !recording.filter;
  byId("filter-notice").textContent = recording.filter;
  byId("notes").hidden = !recording.notes.length;
  for (const note of recording.notes) byId("notes").append(element("p", "", note));
}

/** @param {string} name @param {number} ns @param {() => void} action */
function entry(name, ns, action) {
  return button(
    "entry",
    action,
    element("span", "name", name),
    element("span", "figure", duration(ns)),
  );
}

/** @param {Profile} profile @param {Update} update */
function listStalls({ recording, slices }, update) {
  byId("stalls").hidden = !recording.stalls.length;
  for (const stall of recording.stalls.slice(0, MOST_ENTRIES)) {
    const made = entry(stall.place, stall.ns, () => update({ stretch: stretchOf(stall) }));
    made.title = `${stall.when}: ${stall.what}`;
    made.disabled = !slices.byteLength;
    byId("stalls").append(made);
  }
}

/** The names that only the base has, with their time in it, heaviest first.
 * @param {Profile} profile */
function findGone(profile) {
  const baseNs = new Float64Array(profile.strings.length);
  const remains = new Uint8Array(profile.strings.length);
  const countedFor = new Int32Array(profile.strings.length).fill(-1);
  profile.samples.forEach((sample, index) => {
    for (let depth = 0; depth < sample.depth; depth++) {
      const name = profile.frameName(profile.stacks[sample.leaf - depth]);
      if (sample.wholeNs) remains[name] = 1;
      if (countedFor[name] !== index) baseNs[name] += sample.baseNs;
      countedFor[name] = index;
    }
  });
  return profile.strings
    .map((name, index) => ({ name, ns: remains[index] ? 0 : baseNs[index] }))
    .filter(({ ns }) => ns)
    .sort((a, b) => b.ns - a.ns);
}

/** @param {Profile} profile @param {Update} update */
function describeComparison(profile, update) {
  const gone = findGone(profile);
  const against = `Compared with ${profile.base?.command || "a base"}. ${profile.comparison}`;
  const count = `${counted(gone.length, "function")} ${gone.length > 1 ? "are" : "is"} gone.`;
  byId("comparison-notice").textContent = gone.length ? `${against} ${count}` : against;
  byId("gone").hidden = !gone.length;
  for (const { name, ns } of gone.slice(0, MOST_ENTRIES))
    byId("gone").append(
      entry(name, ns, () => update({ search: name, baseWidths: true, zooms: [] })),
    );
}

/** The threads that never woke, among those that the switches let through.
 * @param {Profile} profile @param {View} view */
function measureIdle(profile, view) {
  const choice = new Choice(profile, { ...view, hideIdle: false });
  /** @type {Set<Thread>} */
  const threads = new Set();
  let [ns, wholeNs] = [0, 0];
  for (const sample of profile.samples) {
    const size = choice.shows(sample) ? widthOf(sample, view) : 0;
    wholeNs += size;
    if (!size || !sample.thread.idle) continue;
    ns += size;
    threads.add(sample.thread);
  }
  const count = sum([...threads], (thread) => thread.count || 1);
  return {
    count,
    share: percent(ns, wholeNs),
    crowdOthersOut: ns > CROWD * wholeNs && ns < wholeNs,
  };
}

/** @param {string} id @param {string} text Nothing hides the notice. @param {() => void} action */
function showNotice(id, text, action) {
  const [words, control] = /** @type {HTMLCollectionOf<HTMLElement>} */ (byId(id).children);
  byId(id).hidden = !text;
  words.textContent = text;
  control.onclick = action;
  return control;
}

/** @param {Profile} profile @param {View} view @param {Choice} choice @param {Update} update */
function showNotices(profile, view, choice, update) {
  const { hideIdle, stretch } = view;
  const { count, share, crowdOthersOut } = measureIdle(profile, view);
  const idle = `${counted(count, "thread")} that never woke, with ${share} of the time.`;
  const text = choice.hidesIdle ? count && `Hidden: ${idle}` : crowdOthersOut && idle;
  const control = showNotice("idle-notice", text || "", () => update({ hideIdle: !hideIdle }));
  control.textContent = hideIdle ? "Show" : "Hide";
  byId("idle-count").textContent = String(count);

  const [from, to] = stretch.map((ms) => ms * 1e6);
  const part = stretch.length && profile.slices.byteLength;
  const shown = part ? `Only the ${duration(to - from)} from +${duration(from)}.` : "";
  showNotice("stretch-notice", shown, () => update({ stretch: [] }));
}
