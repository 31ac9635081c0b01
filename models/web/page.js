// The module imports nothing, so it needs no WASI runtime and no glue code.
const { instance } = await WebAssembly.instantiateStreaming(fetch("rollout.wasm"));
const wasm = instance.exports;
wasm._initialize();

const STATE_SIZE = 4;
const STEPS = wasm.steps();
const floats = (address, count) => new Float32Array(wasm.memory.buffer, address, count);

// Returns the state after each force: position, angle, velocity and angular velocity.
export function rollout(state, forces) {
  floats(wasm.state(), STATE_SIZE).set(state);
  floats(wasm.forces(), STEPS).set(forces);
  if (!wasm.run()) throw new Error("The rollout failed.");
  const states = floats(wasm.states(), STEPS * STATE_SIZE);
  return Array.from({ length: STEPS }, (_, i) => [...states.subarray(i * STATE_SIZE, (i + 1) * STATE_SIZE)]);
}

function draw(states) {
  const canvas = document.querySelector("canvas");
  const context = canvas.getContext("2d");
  const pixelsPerMetre = 220;
  context.reset();
  context.setTransform(pixelsPerMetre, 0, 0, -pixelsPerMetre, canvas.width / 2, canvas.height / 2);
  context.lineWidth = 0.02;
  states.forEach(([x, angle], step) => {
    if (step % 5 !== 4) return;
    context.strokeStyle = `rgb(20 90 200 / ${0.1 + 0.9 * (step / STEPS) ** 3})`;
    context.strokeRect(x - 0.15, -0.12, 0.3, 0.12);
    context.beginPath();
    context.moveTo(x, 0);
    context.lineTo(x + Math.sin(angle), Math.cos(angle));
    context.stroke();
  });
}

function update() {
  const { angle, force } = form.elements;
  for (const input of [angle, force]) input.nextElementSibling.value = input.value;
  const states = rollout([0, angle.valueAsNumber, 0, 0], Array(STEPS).fill(force.valueAsNumber));
  draw(states);
  const [position, tilt] = states.at(-1);
  document.querySelector("#result").textContent =
    `After one second the cart is at ${position.toFixed(3)} m and the pole at ${tilt.toFixed(3)} rad.`;
}

const form = document.querySelector("form");
form.addEventListener("input", update);
update();
