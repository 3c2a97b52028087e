// The page. `#session=KEY` is a designer's own session, and `#follow=KEY` watches the Unity editor's turns.
"use strict";
/** The next participant may sit at this tab, so no entry of its history leads back to a finished session. */
function leaveNoTrace() {
  history.replaceState({ finished: true }, "", location.pathname + location.search);
}

/** Resolves to whether there is a session to show. */
async function enter(Line, key, { returning = false } = {}) {
  const studio = new Studio(Line, key);
  try {
    await studio.link.open();
  } catch (refusal) {
    Banner.set("entry", refusal.message);
    return false;
  }
  if (returning && studio.state.finished) return leaveNoTrace(), false;
  studio.show();
  return true;
}

(async () => {
  addEventListener("popstate", () => location.reload());
  addEventListener("pagehide", ({ persisted }) => persisted && (document.body.hidden = true)); // Back would show it as it was
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  $("again").onclick = (event) => (event.preventDefault(), history.replaceState(null, ""), location.reload());
  const link = new URLSearchParams(location.hash.slice(1));
  const key = link.get("session") ?? link.get("follow");
  const returning = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  Link.deliverLeftovers(key);
  if (!key || !(await enter(link.has("session") ? Link : Follower, key, { returning }))) welcome((own) => enter(Link, own));
})();
