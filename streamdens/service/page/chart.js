"use strict";

const MARGIN = { left: 56, right: 8, top: 8, bottom: 22 };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Round values between two ends, at a step of 1, 2 or 5 times a power of ten.
function ticks(low, high) {
  const rough = (high - low) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return [0, 1, 2, 3, 4, 5].map((n) => (first + n) * step).filter((value) => value <= high);
}

// The stretches of points that have a value at `index`.
function stretches(points, index) {
  const found = [[]];
  for (const point of points) {
    if (point[index] == null) found.push([]);
    else found.at(-1).push(point);
  }
  return found.filter((stretch) => stretch.length);
}

// Each line is a list of points: a time, a value, and perhaps the two ends of a band.
function chart(lines, { width, height, label, formatTime, formatValue }) {
  const points = lines.flat(), times = points.map((point) => point[0]);
  const values = points.map((point) => point[1]).filter((value) => value != null);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const [least, most] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  // A young model's band can be very wide, and must not flatten the values.
  const span = most - least || Math.abs(most) || 1;
  const ends = points.flatMap((point) => point.slice(2)).filter((end) => end != null);
  const low = Math.max(Math.min(least, ...ends), least - span / 2) - span / 20;
  const high = Math.min(Math.max(most, ...ends), most + span / 2) + span / 20;
  const right = width - MARGIN.right, bottom = height - MARGIN.bottom;
  const x = (time) => MARGIN.left + ((time - first) / (last - first || 1)) * (right - MARGIN.left);
  const y = (value) => {
    const share = (Math.min(Math.max(value, low), high) - low) / (high - low);
    return bottom - share * (bottom - MARGIN.top);
  };
  const path = (part, index) => part.map((p) => `${x(p[0]).toFixed(1)},${y(p[index]).toFixed(1)}`);
  const svg = shape("svg", { width, height, role: "img", "aria-label": label });
  for (const tick of ticks(low, high)) {
    svg.append(
      shape("line", { class: "rule", x1: MARGIN.left, x2: right, y1: y(tick), y2: y(tick) }),
      shape("text", { x: MARGIN.left - 6, y: y(tick) + 4, "text-anchor": "end" }, formatValue(tick)),
    );
  }
  svg.append(
    shape("text", { x: MARGIN.left, y: height - 4 }, formatTime(first)),
    shape("text", { x: right, y: height - 4, "text-anchor": "end" }, formatTime(last)),
  );
  lines.forEach((line, tone) => {
    for (const part of stretches(line.map((p) => (p[3] == null ? [] : p)), 2)) {
      const outline = [...path(part, 2), ...path(part, 3).reverse()];
      svg.append(shape("polygon", { class: "band", points: outline.join(" ") }));
    }
    for (const part of stretches(line, 1)) {
      const corners = path([part[0], ...part], 1).join(" ");
      svg.append(shape("polyline", { class: `line tone${tone}`, points: corners }));
    }
  });
  return svg;
}
