// wasi.cjs MODULE ARGUMENT...: runs a WASI command that sees all of this machine's files.

const fs = require("node:fs");
const { WASI } = require("node:wasi");

const args = process.argv.slice(2);
const wasi = new WASI({
  version: "preview1",
  args,
  env: { ...process.env, PWD: process.cwd() },
  preopens: { "/": "/" },
  returnOnExit: true,
});

try {
  const compiled = new WebAssembly.Module(fs.readFileSync(args[0]));
  process.exitCode = wasi.start(new WebAssembly.Instance(compiled, wasi.getImportObject()));
} catch (error) {
  const trapped = error instanceof WebAssembly.RuntimeError;
  console.error(`${args[0]}: ${trapped ? error.stack : error.message}`);
  process.exitCode = trapped ? 134 : 126; // As a shell reports an abort, and a file that can't run.
}
