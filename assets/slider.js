// A slider that reports while it is dragged, which st.slider does not.
// One move is on its way at a time and the newest goes next, so a slow server never builds up a queue.

const REST_MS = 350; // A key that is not pressed again for this long counts as a release.
const LOST_MS = 4000;
const FRAME_MS = 140;
const MOST_FRAMES = 120;

class Slider {
  constructor(root) {
    this.root = root;
    const [input, play] = [(this.input = root.querySelector("input")), (this.play = root.querySelector("button"))];
    input.oninput = () => {
      this.stop();
      this.moved();
      clearTimeout(this.resting);
      if (!this.pressed) this.resting = setTimeout(() => this.release(), REST_MS);
    };
    input.onpointerdown = () => {
      this.pressed = true;
      // On the Present page, arrow keys go on turning the steps after a drag.
      input.dataset.pointed = "";
    };
    input.onpointerup = input.onpointercancel = () => this.release();
    input.onblur = () => delete input.dataset.pointed;
    play.onclick = () => (this.playing ? this.release() : this.start());
  }

  update(data, report) {
    Object.assign(this, { data, report });
    Object.assign(this.input, { min: data.low, max: data.high, ariaLabel: data.label });
    this.root.classList.toggle("timeline", data.timeline);
    this.root.classList.toggle("compact", data.compact);
    this.root.querySelector(".label").textContent = data.label;
    const marks = data.marks.map((textContent) => Object.assign(document.createElement("span"), { textContent }));
    this.root.querySelector(".marks").replaceChildren(...marks);
    this.play.hidden = !data.timeline;
    if (this.sent && data.answered === this.sent.id) this.answered();
    if (!this.held && !this.sent) this.input.value = data.value;
    this.write();
  }

  write() {
    const { texts, low } = this.data;
    this.root.querySelector("output").textContent = this.input.ariaValueText = texts[this.input.value - low];
    this.play.textContent = this.playing ? "Pause" : "Play";
  }

  moved() {
    this.held = true;
    this.write();
    this.send();
  }

  release() {
    this.pressed = false;
    this.stop();
    if (!this.held) return;
    this.held = false;
    this.write();
    this.send();
  }

  send() {
    if ((this.waiting = Boolean(this.sent))) return;
    this.sent = { id: `${Date.now()} ${Math.random()}`, value: this.input.valueAsNumber, held: this.held };
    this.lost = setTimeout(() => this.answered(), LOST_MS);
    this.report(this.sent);
  }

  answered() {
    clearTimeout(this.lost);
    this.sent = null;
    if (this.waiting && this.root.isConnected) this.send();
  }

  start() {
    const { input, data } = this;
    const stride = Math.max(Math.floor((data.high - data.low) / MOST_FRAMES), 1);
    if (input.valueAsNumber === data.high) input.value = data.low;
    this.playing = setInterval(() => {
      if (!this.root.isConnected) return this.stop();
      if (this.sent) return;
      if (input.valueAsNumber === data.high) return this.release();
      input.valueAsNumber += stride;
      this.moved();
    }, FRAME_MS);
    this.moved();
  }

  stop() {
    this.playing = clearInterval(this.playing);
  }
}

export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".slider");
  root.slider ??= new Slider(root);
  root.slider.update(data, (move) => setStateValue("move", move));
}
