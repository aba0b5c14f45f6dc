const CHARACTER_WIDTH = 6.4;

// Axes for the rows from `first` on. Rows are evenly spaced, so that each can be pointed at.
class Plot {
  constructor(binary, first, [low, high], width, height, format = number) {
    Object.assign(this, { binary, first, width, height, last: binary.days.length - 1 });
    const stride = roundStride((high - low) / (height > 200 ? 5 : 3));
    const ticks = range(Math.ceil(low / stride), Math.floor(high / stride) + 1).map((count) => count * stride || 0);
    this.left = 12 + CHARACTER_WIDTH * most([4, ...ticks.map((tick) => format(tick).length)]);
    Object.assign(this, { right: width - 4, top: 20, bottom: height - 22 });
    this.y = (value) => this.bottom - ((value - low) / (high - low)) * (this.bottom - this.top);
    this.element = svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img" });
    if (first < binary.start) {
      const size = { width: this.x(binary.start) - this.left, height: this.bottom - this.top };
      this.add("rect", { class: "before", x: this.left, y: this.top, ...size });
    }
    for (const tick of ticks) {
      this.across(this.y(tick), "grid");
      this.add("text", { x: this.left - 7, y: this.y(tick) + 4, "text-anchor": "end" }, format(tick));
    }
    this.across(this.bottom, "axis");
    this.addDates();
  }

  x(row) {
    const margin = 10;
    if (this.last === this.first) return this.left + 40;
    return this.left + margin + ((row - this.first) / (this.last - this.first)) * (this.right - this.left - 2 * margin);
  }

  add(tag, attributes, ...children) {
    return this.element.appendChild(svg(tag, attributes, ...children));
  }

  across(y, kind) {
    return this.add("line", { class: kind, x1: this.left, x2: this.right, y1: y, y2: y });
  }

  upright(x, kind) {
    return this.add("line", { class: kind, x1: x, x2: x, y1: this.top - 3, y2: this.bottom });
  }

  addDates() {
    const count = Math.max(1, Math.min(this.last - this.first, Math.floor((this.right - this.left) / 125)));
    const rows = range(0, count + 1).map((step) => Math.round(this.first + (step / count) * (this.last - this.first)));
    for (const row of new Set(rows)) {
      const x = this.x(row);
      this.add("line", { class: "axis", x1: x, x2: x, y1: this.bottom, y2: this.bottom + 4 });
      const place = { x: Math.min(x, this.width - 31), y: this.height - 5, "text-anchor": "middle" };
      this.add("text", place, isoDate(this.binary.days[row]));
    }
  }

  // Newest first, so that the older tag is reduced to a dot when two labels would overlap.
  addTags() {
    let free = this.width + 8;
    for (const [row, name] of this.binary.tags.filter(([row]) => row >= this.first).reverse()) {
      const half = (name.length * CHARACTER_WIDTH) / 2;
      const x = Math.max(half, Math.min(this.x(row), this.width - half));
      if (x + half + 6 > free) {
        this.add("circle", { class: "tag mark", cx: this.x(row), cy: this.top - 2, r: 1.5 });
        continue;
      }
      this.upright(this.x(row), "tag rule");
      this.add("text", { class: "tag mark", x, y: 12, "text-anchor": "middle" }, name);
      free = x - half;
    }
  }

  // Follows the pointer, and calls back with the nearest of `stops`, the points that can be selected.
  // Within `pull` pixels of the pointer a stop counts as that much nearer, so that marked points are easy to hit.
  follow(stops, onHover, onChoose) {
    const cursor = this.upright(0, "cursor rule");
    let current = stops.length - 1;
    const hide = () => { cursor.style.display = "none"; hideTip(); };
    const point = (index, x, y) => {
      current = index;
      cursor.style.display = "";
      cursor.setAttribute("transform", `translate(${stops[index].x})`);
      onHover(stops[index], x, y);
    };
    const nearest = (event) => {
      const box = this.element.getBoundingClientRect();
      const scale = this.width / box.width;
      const x = (event.clientX - box.left) * scale, y = (event.clientY - box.top) * scale;
      const pull = (stop) => (Math.hypot(stop.x - x, stop.y - y) < stop.pull ? stop.pull : 0);
      const distances = stops.map((stop) => Math.abs(stop.x - x) - pull(stop));
      return distances.indexOf(least(distances));
    };
    const keydown = (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move && event.key !== "Enter") return;
      event.preventDefault();
      if (!move) return onChoose(stops[current]);
      const index = Math.max(0, Math.min(current + move, stops.length - 1));
      const box = this.element.getBoundingClientRect();
      point(index, box.left + (stops[index].x * box.width) / this.width, box.top);
    };
    hide();
    filled(this.element, {
      tabindex: 0,
      pointermove: (event) => point(nearest(event), event.clientX, event.clientY),
      click: (event) => onChoose(stops[nearest(event)]),
      pointerleave: hide,
      blur: hide,
      keydown,
    }, [...this.element.childNodes]);
  }
}

function roundStride(rough) {
  const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
}
