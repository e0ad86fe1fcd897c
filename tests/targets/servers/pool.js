// An HTTP server that uses its thread pool. A line of input starts the load.
/* global require, console, process */
const crypto = require("crypto");
const http = require("http");

const server = http.createServer((_, reply) =>
  crypto.randomBytes(1000, (_, bytes) => reply.end(bytes)),
);

function request() {
  const address = { host: "127.0.0.1", port: server.address().port };
  http.get(address, (reply) => reply.resume().on("end", request));
}

server.listen(0, "127.0.0.1", () => console.log("ready"));
process.stdin.on("data", () => Array.from({ length: 8 }, request));
