// Compiled JavaScript, regular expressions, the collector, the thread pool and the event loop.
import { promisify } from "node:util";
import { gzip } from "node:zlib";

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

function handle() {
  const rows = Array.from({ length: 2000 }, (_, id) => ({ id, name: `${fibonacci(id % 16)}` }));
  const words = JSON.stringify(rows).match(/\w+/g);
  return promisify(gzip)(words.sort((a, b) => a.length - b.length).join(" "));
}

for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end;) await handle();
