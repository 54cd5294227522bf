// Turns the story's steps by button, arrow key or clicker. A clicker sends Page Up and Page Down.

const TURNS = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, " ": 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1, Home: -Infinity, End: Infinity };

const search = () => document.querySelector(".st-key-search input");

class Steps {
  constructor(root) {
    this.root = root;
    for (const name of ["back", "next", "clear", "screen"]) this[name] = root.querySelector(`[name=${name}]`);
    this.back.onclick = () => this.go(this.at - 1);
    this.next.onclick = () => this.go(this.at + 1);
    this.clear.onclick = () => this.turn(this.at);
    this.screen.onclick = () => this.fill();
    const listening = new AbortController();
    const listen = (type, act) =>
      document.addEventListener(type, (event) => (root.isConnected ? act(event) : listening.abort()), {
        capture: true, // before the map, which would pan
        signal: listening.signal,
      });
    listen("keydown", (event) => this.key(event));
    listen("fullscreenchange", () => this.draw());
  }

  update(data, report) {
    // While turns are still on their way to the server, the step that was asked for last stands.
    if (!this.asked || data.answered === this.asked) [this.at, this.asked] = [data.at, null];
    // Once a well is found, the keys turn the steps again.
    if (data.well !== this.data?.well) search()?.blur();
    Object.assign(this, { data, report });
    const dots = data.topics.map((topic, at) => {
      const dot = Object.assign(document.createElement("button"), { title: topic, ariaLabel: topic, tabIndex: -1 });
      return Object.assign(dot, { onclick: () => this.go(at) });
    });
    this.root.querySelector(".dots").replaceChildren(...dots);
    this.draw();
  }

  draw() {
    const { root, at, data } = this;
    root.querySelectorAll(".dots button").forEach((dot, place) => (dot.ariaCurrent = place === at ? "step" : null));
    root.querySelector(".place").textContent = `${at + 1} of ${data.topics.length}`;
    root.querySelector(".badge").hidden = !(data.simulated && document.fullscreenElement);
    Object.assign(this.clear, { hidden: !data.well, textContent: `Clear ${data.well}` });
    [this.back.disabled, this.next.disabled] = [at === 0, at === data.topics.length - 1];
    this.screen.textContent = document.fullscreenElement ? "Leave full screen" : "Full screen";
  }

  go(to) {
    const at = Math.min(Math.max(to, 0), this.data.topics.length - 1);
    if (at !== this.at) this.turn(at);
  }

  turn(at) {
    search()?.blur();
    [this.at, this.asked] = [at, `${Date.now()} ${Math.random()}`];
    this.draw();
    this.report({ id: this.asked, at });
  }

  fill() {
    this.screen.blur();
    if (document.fullscreenElement) document.exitFullscreen();
    else document.documentElement.requestFullscreen();
  }

  key(event) {
    const target = event.composedPath()[0];
    // The search keeps the keys that it needs: letters, up and down in its list, and left and right in its text.
    const passed = target === search() && (event.key.startsWith("Page") || (!target.value && /^Arrow(Left|Right)$/.test(event.key)));
    const typing = (target.matches?.("input:not([type=range]), textarea") && !passed) || document.querySelector("[role=dialog]");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const tabbedToSlider = target.matches?.("[type=range]:not([data-pointed])") && !event.key.startsWith("Page");
    const pressingButton = event.key === " " && target.matches?.("button, a");
    if (["f", "F"].includes(event.key)) this.fill();
    else if (event.key === "/") search()?.focus();
    else if (["c", "C"].includes(event.key) && this.data.well) this.turn(this.at);
    else if (event.key in TURNS && !tabbedToSlider && !pressingButton) this.go(this.at + TURNS[event.key]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector("nav");
  root.steps ??= new Steps(root);
  root.steps.update(data, (turn) => setStateValue("turn", turn));
}
