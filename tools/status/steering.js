// The buttons that act on the daemon, and what stands because of them.

const MOST_NAMED = 5;

async function steer(path, failure) {
  try {
    await call(path, "POST");
    draw("outcome");
    refresh(true);
  } catch (error) {
    if (error instanceof Unauthorised) return askForToken(() => steer(path, failure));
    draw("outcome", html("p", {}, `${failure}: ${error.message} `, button("Dismiss", "dismiss")));
  }
}

const steerWorker = (verb, id) => steer(`v1/nodes/${encodeURIComponent(id)}/${verb}`, `Could not ${verb} ${id}`);

Object.assign(actions, {
  dismiss: () => draw("outcome"),
  pause: () => steer("v1/pause", "Could not pause"),
  resume: () => steer("v1/resume", "Could not resume"),
  protect: (id) => steerWorker("protect", id),
  unprotect: (id) => steerWorker("unprotect", id),
  drain: (id) =>
    confirm(`Drain ${id}? It takes no new work, and is removed once its work has ended. This cannot be undone.`) &&
    steerWorker("drain", id),
});

const pauseButton = ({ paused, down }) => (paused || down ? button("Resume", "resume") : button("Pause", "pause"));

function workerButtons(id, { isProtected, draining }) {
  const named = (label) => button(label, label.toLowerCase(), id, { "aria-label": `${label} ${id}` });
  return !draining && [named(isProtected ? "Unprotect" : "Protect"), " ", named("Drain")];
}

function steeringNotes({ paused, down, protected: kept, draining }) {
  const some = (ids) => ids.slice(0, MOST_NAMED).join(", ") + (ids.length > MOST_NAMED ? ` and ${number(ids.length - MOST_NAMED)} more` : "");
  return [
    down ? note("Down: every worker is being removed, and none is launched.") : paused && note("Paused: no worker is launched or removed."),
    kept.length > 0 && note(`Protected: ${some(kept)}.`),
    draining.length > 0 && note(`Draining: ${some(draining)}.`),
  ];
}

