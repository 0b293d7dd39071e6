
const REFRESH_MS = 1000, PATIENCE_MS = 10000;
const JOBS = {
  Classification: "classify", Regression: "regress", AnomalyDetection: "detect",
  Monitoring: "monitor", DriftDetection: "drift", DensityEstimation: "density",
  Forecasting: "forecast",
};
const TITLES = {
  log_loss: "log-loss", roc_auc: "ROC AUC", rmse: "RMSE", mae: "MAE", naive_mae: "naive MAE",
  no_change_rmse: "no-change RMSE", no_change_mae: "no-change MAE",
  no_change_accuracy: "no-change accuracy",
};
const SHARES = /accuracy$|^precision$|^recall$|^coverage$/;

const $ = (id) => document.getElementById(id);
let token = "", chosen = null, timer = null, latest = 0, heardAt = null;

// Text is only ever appended as text, so nothing in the events can become markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter((child) => child != null && child !== ""));
  return node;
}

function number(value) {
  if (value == null) return "unknown";
  const size = Math.abs(value);
  if (size >= 1e12 || (size && size < 1e-4)) return value.toExponential(2);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", digits);
}

const brief = (value) => Math.abs(value) < 1e5 ? number(value)
  : value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
const percent = (share) => (share == null ? "unknown" : `${+(100 * share).toFixed(1)}%`);
const title = (name) => TITLES[name] ?? name.replaceAll("_", " ");
const soft = (text) => element("p", "soft", text);
const pair = (name, text) => element("div", "pair", element("dt", "", name), element("dd", "", text));

function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${number(Math.round(Math.max(seconds, 0) / size))} ${unit}`;
}

function clock(date) {
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString("en-GB");
  return date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

const unixClock = (seconds) => clock(new Date(1000 * seconds));
const moment = (when) => (typeof when === "number" ? `event ${number(when)}` : clock(new Date(when)));

// Shows a section if `data` is there. The keyboard's focus stays on the key that had it.
function fill(id, data, heading, draw) {
  const section = $(id), body = section.querySelector("div");
  section.hidden = !data;
  if (!data) return;
  if (heading) section.querySelector("h2").textContent = heading;
  const fresh = element("div", "", ...draw(body.clientWidth));
  if (fresh.innerHTML === body.innerHTML) return;
  const focused = body.contains(document.activeElement) ? document.activeElement.textContent : null;
  body.replaceChildren(...fresh.childNodes);
  [...body.querySelectorAll("button")].find((each) => each.textContent === focused)?.focus();
}

function keyButton(name, shown) {
  const button = element("button", "key", name);
  button.setAttribute("aria-pressed", name === shown);
  button.onclick = () => { chosen = name; refresh(); };
  return button;
}

function notice(row, shown) {
  const known = Number.isFinite(row.value) && row.low != null && row.high != null;
  const range = known ? `${number(row.value)}, expected ${number(row.low)} to ${number(row.high)}` : "";
  const causes = Object.keys(row.causes ?? {}).slice(0, 3).join(", ");
  const silence = row.kind === "silence" ? "silent" : "";
  const what = row.description ?? [causes, silence || range].filter(Boolean).join(": ");
  const start = row.start ?? row.event;
  const when = start == null ? "" : row.status === "closed"
    ? `${moment(start)} to ${moment(row.last ?? start)}` : `since ${moment(start)}`;
  const tone = row.severity === "warning" ? "warning" : "critical";
  return element("li", "",
    row.severity && element("strong", tone, row.severity),
    row.key == null ? null : keyButton(row.key, shown),
    element("span", "", what), element("span", "soft", when));
}

function notices(rows, shown, none) {
  return [rows.length ? element("ul", "notices", ...rows.map((row) => notice(row, shown))) : soft(none)];
}

function behind(status) {
  if (status.fraction_read != null) return ["Read", percent(status.fraction_read)];
  if (status.lag != null) return ["Latest event", `${duration(status.lag)} ago`];
  return status.queued == null ? ["Behind", "unknown"] : ["Requests waiting", number(status.queued)];
}

function drawGlance(status) {
  const { events, waiting, open_incidents: open } = status.figures;
  const saved = status.saved_ago == null ? "not yet" : `${duration(status.saved_ago)} ago`;
  const tiles = [
    ["Events", number(events)],
    ["Events a second", number(+status.speed.toFixed(status.speed < 10 ? 1 : 0))],
    behind(status),
    ["Saved", status.saves ? saved : "no state file"],
    waiting != null && ["Waiting for labels", number(waiting)],
    open != null && ["Open incidents", number(open), open ? "critical" : "good"],
  ];
  $("glance").replaceChildren(...tiles.filter(Boolean).map(([name, text, tone]) =>
    element("div", "", element("dt", "", name), element("dd", tone ?? "", text))));
}

function drawScores(scores, width) {
  const names = Object.keys(scores);
  if (!names.length) return [soft("No answer has met its label yet.")];
  const formatValue = SHARES.test(names[0]) ? percent : brief;
  const texts = names.map((name) => `${title(name)} ${formatValue(scores[name].at(-1)[1])}`);
  const options = { width, height: 260, label: texts.join(", "), formatTime: unixClock, formatValue };
  const legend = texts.map((text, tone) => element("span", `tone${tone}`, `${"━╍┈"[tone]} ${text}`));
  return [element("p", "legend", ...legend), chart(Object.values(scores), options)];
}

function drawSeries(status, width) {
  const formatTime = status.is_timed ? unixClock : moment;
  const drawn = Object.entries(status.series).flatMap(([name, points]) => {
    const [, value, low, high] = points.at(-1);
    const range = low == null || high == null ? "" : `, expected ${number(low)} to ${number(high)}`;
    const label = `${name}: ${number(value)}${range}`;
    const options = { width, height: 190, label, formatTime, formatValue: brief };
    return [element("h3", "", label), chart([points], options)];
  });
  return drawn.length ? drawn : [soft("No value has come since the service started.")];
}

function drawFeatures(features) {
  return features.flatMap(([name, weight]) => {
    const bar = element("div", "bar");
    bar.style.width = `${(100 * weight) / features[0][1]}%`;
    return [element("dl", "", pair(name, percent(weight))), bar];
  });
}

function drawKeys({ found, count }, shown) {
  const more = count > found.length ? `${number(count - found.length)} more. Type to narrow them.` : "";
  const items = found.map((name) => element("li", "", keyButton(name, shown)));
  return [element("ul", "", ...items), soft(count ? more : "No key matches.")];
}

function draw(status) {
  const { figures, key } = status, isMonitor = figures.open_incidents != null;
  const has = figures.events > 0, forKey = key == null ? "" : ` of ${key}`;
  $("job").textContent = [JOBS[status.job] ?? status.job, status.source].filter(Boolean).join(" ");
  drawGlance(status);
  $("empty").hidden = has;
  $("hint").textContent = status.queued == null ? "Nothing has come from the source so far."
    : `POST a JSON record, or a list of them, to ${new URL("events", location.href)}`;
  fill("scores", has && status.scores, "Recent scores", (width) => drawScores(status.scores, width));
  fill("open", isMonitor && (has || status.open.length), null, () => notices(status.open, key, "None."));
  fill("series", has && status.series, `Latest values${forKey}`, (width) => drawSeries(status, width));
  fill("recent", status.recent && (has || status.recent.length),
    isMonitor ? "Recent incidents" : "Changes", () => notices(status.recent, key, "None so far."));
  fill("keys", figures.keys && (status.series || status.features), null, () => drawKeys(status.keys, key));
  fill("features", status.features?.length, `Features that matter${key == null ? "" : ` for ${key}`}`,
    () => drawFeatures(status.features));
  const lines = Object.entries(figures).filter(([name, value]) => value && name !== "open_incidents");
  fill("figures", has, null, () => [element("dl", "", ...lines.map(([name, value]) =>
    pair(title(name), (SHARES.test(name) ? percent : number)(value))))]);
}

function say(text, tone, isGone = false) {
  if ($("state").textContent !== text) $("state").textContent = text;
  $("state").className = tone;
  document.body.classList.toggle("gone", isGone);
}

async function ask() {
  const query = new URLSearchParams({ find: $("find").value, ...(chosen != null && { key: chosen }) });
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  try {
    const reply = await fetch(`status?${query}`, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    return { code: reply.status, status: reply.ok ? await reply.json() : null };
  } catch {
    return {};
  }
}

async function refresh() {
  clearTimeout(timer);
  const own = ++latest, { code, status } = await ask();
  if (own !== latest) return;
  $("login").hidden = code !== 401;
  if (code === 401) {
    $("main").hidden = true;
    $("refused").hidden = !token;
    $("token").focus();
    return say("Locked", "warning");
  }
  timer = setTimeout(refresh, REFRESH_MS);
  if (!status) {
    const since = heardAt ? ` Last heard at ${clock(heardAt)}.` : "";
    return say(`The service does not answer.${since} Trying again…`, "critical", true);
  }
  heardAt = new Date();
  $("main").hidden = false;
  say(status.outage ? `Waiting for the source: ${status.outage}` : "Live", status.outage ? "warning" : "good");
  draw(status);
}

$("find").oninput = refresh;
$("find").onkeydown = (event) => {
  if (event.key === "Enter") $("keys").querySelector("button")?.click();
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  token = $("token").value.trim().replace(/[^!-~]/g, "?");  // a header holds nothing else
  $("token").value = "";
  refresh();
};
refresh();
