// The page. `#session=KEY` is a designer's own session, and `#follow=KEY` watches the Unity editor's turns.
"use strict";
/** The next participant may sit at this tab, so no entry of its history leads back to a finished session. */
function leaveNoTrace() {
  history.replaceState({ finished: true }, "", location.pathname);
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

function welcome() {
  const floor = [...Array(60).keys()].map((at) => ["Ground", at >> 1, at % 2]).filter(([, x]) => x < 17 || x > 19);
  const scene = [["Hill", 1, 2], ["Mario", 6, 2], ["Cloud 2", 3, 10], ["Cloud", 22, 11], ["Pipe", 13, 2], ["Bush", 26, 2]];
  const added = [["Question", 9, 6], ["Coin", 17, 6], ["Coin", 18, 7], ["Coin", 19, 6], ["Goomba", 23, 2]];
  [$("welcome").hidden, $("last-done").hidden] = [false, !history.state?.finished];
  Levels.drawLevel($("cover"), { objects: [...floor, ...scene], added, width: 30, numbers: false });
  $("name").focus();
  $("name").oninput = () => Banner.set("entry", "");
  $("welcome").onsubmit = async (event) => {
    event.preventDefault();
    const [name, key] = [$("name").value, randomHex(18)];
    Banner.set("entry", "");
    $("start").disabled = true;
    if (await insist("begin", () => ({ name, key })).catch(({ message }) => Banner.set("entry", message))) {
      $("name").value = "";
      history.replaceState(null, "", `#session=${key}`);
      await enter(Link, key);
    }
    $("start").disabled = false;
  };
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
  if (!key || !(await enter(link.has("session") ? Link : Follower, key, { returning }))) welcome();
})();
