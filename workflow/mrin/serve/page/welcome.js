// The first screen, on which a designer gives their name.
"use strict";
/** The keys of the unfinished sessions that this browser has shown. Their names are known only to the server. */
const Visited = {
  NAME: "mrin-sessions",
  MOST: 50,

  keys() {
    return withStorage(() => JSON.parse(localStorage.getItem(this.NAME))) ?? [];
  },

  note(key, { open }) {
    const keys = [...this.keys().filter((each) => each !== key), ...(open ? [key] : [])].slice(-this.MOST);
    withStorage(() => (keys.length ? localStorage.setItem(this.NAME, JSON.stringify(keys)) : localStorage.removeItem(this.NAME)));
  },
};

/** `enter` shows the session with a key. */
async function welcome(enter) {
  const invite = new URLSearchParams(location.search).get("invite") ?? "";
  const ask = (name, fields) => insist(name, () => ({ invite, ...fields })).catch(({ message }) => Banner.set("entry", message));
  const floor = [...Array(60).keys()].map((at) => ["Ground", at >> 1, at % 2]).filter(([, x]) => x < 17 || x > 19);
  const scene = [["Hill", 1, 2], ["Mario", 6, 2], ["Cloud 2", 3, 10], ["Cloud", 22, 11], ["Pipe", 13, 2], ["Bush", 26, 2]];
  const added = [["Question", 9, 6], ["Coin", 17, 6], ["Coin", 18, 7], ["Coin", 19, 6], ["Goomba", 23, 2]];

  function offer(session) {
    [$("offer").hidden, $("start").hidden] = [!session, Boolean(session)];
    if (!session) return;
    setText("open-name", session.name);
    $("resume").onclick = () => busy(() => open(session.key));
  }

  async function busy(work) {
    Banner.set("entry", "");
    $("entry").disabled = true;
    await work();
    $("entry").disabled = false;
    if (!$("welcome").hidden) $($("offer").hidden ? "name" : "resume").focus();
  }

  async function open(key) {
    $("name").value = "";
    offer(null);
    history.replaceState(null, "", `#session=${key}`);
    await enter(key);
  }

  async function begin() {
    const key = randomHex(18);
    if (await ask("begin", { name: $("name").value, key })) await open(key);
  }

  async function start() {
    const earlier = await ask("returning", { name: $("name").value, keys: Visited.keys() });
    if (earlier?.key) return offer(earlier);
    if (earlier) await begin();
    if (earlier?.elsewhere && $("welcome").hidden) {
      Banner.set("action", "this is a new level. This name also has an unfinished session, which opens with its link or in the browser that began it");
    }
  }

  const refusal = await insist("admit", () => ({ invite })).then(() => null, ({ message }) => message);
  [$("welcome").hidden, $("last-done").hidden] = [false, !history.state?.finished];
  [$("entry").hidden, $("uninvited").hidden] = [Boolean(refusal), !refusal];
  if (Levels.isMario) Levels.drawLevel($("cover"), { objects: [...floor, ...scene], added, width: 30, numbers: false });
  else Levels.legend($("tiles")), $("cover").remove();
  $("name").focus();
  $("name").oninput = () => (Banner.set("entry", ""), offer(null));
  $("anew").onclick = () => busy(begin);
  $("welcome").onsubmit = (event) => (event.preventDefault(), busy(start));
}
