// Calls to the daemon, and the token that they carry.

// The server takes no longer line in a request.
const LONGEST_TOKEN = 8000;

class Unauthorised extends Error {}

// Relative addresses work behind a proxy's path prefix too.
async function call(path, method = "GET") {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(path, { method, headers, signal: AbortSignal.timeout(15000) });
  if (reply.status === 401 || (token && reply.status === 431)) throw new Unauthorised();
  if (reply.ok) return method === "GET" ? reply.json() : null;
  const { error } = await reply.json().catch(() => ({}));
  throw new Error(error ?? `status ${reply.status}`);
}

// Runs `load` unless it is under way, or ended less than `pause()` seconds ago. `now` skips the pause.
function paced(pause, load) {
  let next = 0;
  let running = false;
  return async (now = false) => {
    if (running || (!now && performance.now() < next)) return;
    running = true;
    await load().finally(() => (running = false));
    next = performance.now() + 1000 * pause();
  };
}

let afterSignIn;

function askForToken(then) {
  afterSignIn = then;
  draw("refusal", sessionStorage.getItem("token") && "That token was refused.");
  sessionStorage.removeItem("token");
  byId("sign-in").hidden = false;
  byId("token").focus();
}

byId("sign-in").addEventListener("submit", (submission) => {
  submission.preventDefault();
  const token = byId("token").value.trim();
  byId("sign-in").reset();
  if (token.length > LONGEST_TOKEN) return draw("refusal", "That was refused: it is too long to be the token.");
  sessionStorage.setItem("token", token);
  byId("sign-in").hidden = true;
  afterSignIn();
});

