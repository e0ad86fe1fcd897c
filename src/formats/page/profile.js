// The profile, read from the tables that html.c wrote into the page.

/** The kinds of time, as html.c numbers them. The first four make up the state "running". */
const STATES = [
  "running",
  "kernel",
  "queued",
  "throttled",
  "sleeping",
  "uninterruptible",
  "stopped",
  "unknown",
];
const [SLEEPING, UNKNOWN] = [4, 7];
const FRAME_WORDS = 3;
const THREAD_WORDS = 6;
const SAMPLE_WORDS = 9;
const SLICE_WORDS = 4;

/**
 * @typedef {{startMs: number, ns: number, when: string, what: string, place: string}} Stall
 *
 * @typedef {object} Recording
 * @property {string} command
 * @property {string} filter A sentence on what was left out, if anything was.
 * @property {string[]} notes
 * @property {Stall[]} stalls
 * @property {number} threadCount
 * @property {number} startUnixNs
 * @property {number} durationNs
 * @property {number} periodNs
 *
 * @typedef {object} About
 * @property {string[]} strings
 * @property {number} stackFrames
 * @property {Recording} recording
 * @property {Recording} [base]
 * @property {string} [comparison] Sentences on how the base was scaled.
 *
 * @typedef {object} Pool Threads that the summary gives one line.
 * @property {number} index
 * @property {string} name
 * @property {number} process
 * @property {Thread[]} threads
 *
 * @typedef {object} Thread Ids differ between two recordings, so in a comparison this is all the
 * threads of one name.
 * @property {number} index
 * @property {string} name
 * @property {number} tid 0 if unknown.
 * @property {number} count
 * @property {Pool} pool
 * @property {boolean} idle Whether it never woke.
 *
 * @typedef {object} Sample Its names are indexes of `strings`; 0 is none.
 * @property {number} leaf Where its stack ends in `stacks`, which lists each from the root.
 * @property {number} depth
 * @property {number} state
 * @property {number} wait
 * @property {number} holder
 * @property {number} holderStack
 * @property {Thread} thread
 * @property {number} wholeNs
 * @property {number} ns In the chosen stretch.
 * @property {number} baseNs
 */

/** @param {string} id */
function unpack(id) {
  const text = atob(byId(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip")));
}

/** Each stack comes as a count of frames that the one before has too, a count of more, and those.
 * @param {Uint32Array} words @param {number} length */
function expandStacks(words, length) {
  const stacks = new Uint32Array(length);
  for (let from = 0, to = 0, previous = 0; from < words.length;) {
    const shared = words[from++];
    const more = words[from++];
    stacks.copyWithin(to, previous, previous + shared);
    previous = to;
    to += shared;
    for (let i = 0; i < more; i++) stacks[to++] = words[from++];
  }
  return stacks;
}

/** @param {Thread} thread */
function threadTitle({ name, tid, count }) {
  return `${name} ${tid ? `(${tid})` : times(count)}`.trim();
}

/** @param {Pool} pool @param {Iterable<Thread>} threads Those of it to count. */
function poolTitle(pool, threads = pool.threads) {
  if (pool.threads.length === 1) return threadTitle(pool.threads[0]);
  return `${pool.name} ${times(sum([...threads], (thread) => thread.count))}`.trim();
}

class Profile {
  /** @type {Pool[]} Those that matter most come first. */
  pools = [];
  /** @type {Thread[]} */
  threads = [];
  /** @type {Sample[]} */
  samples = [];
  /** @type {Sample[]} In the order by which slices refer to them. */
  timedSamples = [];

  static async load() {
    const tables = ["frame", "stack", "thread", "sample", "slice"];
    const [about, ...buffers] = await Promise.all([
      unpack("about-data").json(),
      ...tables.map((name) => unpack(`${name}-data`).arrayBuffer()),
    ]);
    return new Profile(about, buffers);
  }

  /** @param {About} about @param {ArrayBuffer[]} tables */
  constructor(about, [frames, stacks, threads, samples, slices]) {
    this.strings = about.strings;
    this.recording = about.recording;
    this.base = about.base;
    this.comparison = about.comparison;
    this.frames = new Uint32Array(frames);
    this.stacks = expandStacks(new Uint32Array(stacks), about.stackFrames);
    this.slices = slices;
    this.#readSamples(samples, this.#readThreads(new Uint32Array(threads)));
    const { pools, strings } = this;
    /** Whether it takes more than a thread's name to tell whose it is. */
    this.manyProcesses =
      pools.some((pool) => pool.process !== pools[0].process) &&
      pools.some((pool) => strings[pool.process] !== pool.name);
  }

  /** @param {number} frame */
  frameName(frame) {
    return this.frames[frame * FRAME_WORDS];
  }

  /** @param {number} frame */
  frameFile(frame) {
    return this.frames[frame * FRAME_WORDS + 1];
  }

  /** `file:line`, or as much of that as is known. @param {number} frame */
  frameSource(frame) {
    const [file, line] = [this.frameFile(frame), this.frames[frame * FRAME_WORDS + 2]];
    return this.strings[file] + (file && line ? `:${line}` : "");
  }

  /** @param {(sample: Sample, startMs: number, endMs: number, ns: number) => void} visit */
  forEachSlice(visit) {
    const [words, floats] = [new Uint32Array(this.slices), new Float32Array(this.slices)];
    for (let at = 0; at < words.length; at += SLICE_WORDS)
      visit(this.timedSamples[words[at]], words[at + 1], words[at + 2], floats[at + 3]);
  }

  /** Gives each sample its time in this stretch, or with none, all its time.
   * @param {number[]} stretch */
  chooseStretch([from, to]) {
    const isWhole = from === undefined || !this.slices.byteLength;
    for (const sample of this.samples) sample.ns = isWhole ? sample.wholeNs : 0;
    if (isWhole) return;
    this.forEachSlice((sample, start, end, ns) => {
      if (start < to && end > from)
        sample.ns += (ns * (Math.min(end, to) - Math.max(start, from))) / (end - start);
    });
  }

  /** Returns each row's thread. The base's rows come last. @param {Uint32Array} words */
  #readThreads(words) {
    /** @type {Map<unknown, Pool>} */
    const pools = new Map();
    /** @type {Map<unknown, Thread>} */
    const threads = new Map();
    /** @type {Thread[]} */
    const rows = [];
    for (let at = 0; at < words.length; at += THREAD_WORDS) {
      const [set, process, pattern, id, tid, idle] = words.subarray(at, at + THREAD_WORDS);
      const name = this.strings[id] || "(unnamed)";
      const poolKey = this.base ? `${process} ${pattern}` : set;
      const pool = pools.get(poolKey) ?? { index: pools.size, name, process, threads: [] };
      if (pool.name !== name) pool.name = this.strings[pattern];
      pools.set(poolKey, pool);
      const key = this.base ? `${process} ${id}` : at;
      let thread = threads.get(key);
      if (!thread) {
        thread = {
          index: threads.size,
          name,
          tid: this.base ? 0 : tid,
          count: 0,
          pool,
          idle: true,
        };
        threads.set(key, thread);
        pool.threads.push(thread);
      }
      if (tid && rows.length < this.recording.threadCount) thread.count++;
      if (!idle) thread.idle = false;
      rows.push(thread);
    }
    [this.pools, this.threads] = [[...pools.values()], [...threads.values()]];
    // Work can move within a pool, and hiding it on one side only would look like a change.
    for (const { threads: members } of this.base ? this.pools : [])
      if (members.some((thread) => !thread.idle)) for (const each of members) each.idle = false;
    return rows;
  }

  /** @param {ArrayBuffer} table @param {Thread[]} threads */
  #readSamples(table, threads) {
    const [words, floats] = [new Uint32Array(table), new Float32Array(table)];
    if (this.slices.byteLength) this.timedSamples = new Array(words.length / SAMPLE_WORDS);
    for (let at = 0; at < words.length; at += SAMPLE_WORDS) {
      const inBase = words[at + 6] >= this.recording.threadCount;
      const ns = floats[at + 8];
      /** @type {Sample} */
      const sample = {
        leaf: words[at],
        depth: words[at + 1],
        state: words[at + 2],
        wait: words[at + 3],
        holder: words[at + 4],
        holderStack: words[at + 5],
        thread: threads[words[at + 6]],
        wholeNs: inBase ? 0 : ns,
        ns: inBase ? 0 : ns,
        baseNs: inBase ? ns : 0,
      };
      this.samples.push(sample);
      if (this.slices.byteLength) this.timedSamples[words[at + 7]] = sample;
    }
  }
}
