// Users' text reaches the page only through textContent.
const dataOf = parent => JSON.parse(parent.querySelector(":scope > script[type='application/json']").textContent);
const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), {textContent, className});
const count = number => number.toLocaleString("en");

function exploreColumns(root) {
  const {header, names, codes, cells} = dataOf(root), PAGE = 200;
  const [search, status, body, told, more] = ["input", "select", "tbody", "[role=status]", "button"].map(each => root.querySelector(each));
  const lowered = names.map(name => name.toLowerCase());
  let most = PAGE;
  function show() {
    const wanted = search.value.trim().toLowerCase();
    const said = cells.map(row => `${row[0]} ${row[1]}`.toLowerCase().includes(wanted));
    const allowed = [...names.keys()].filter(i => !status.value || cells[codes[i]][0] === status.value);
    // A column of that name comes before those that only mention it.
    const place = i => lowered[i] === wanted ? 0 : lowered[i].includes(wanted) ? 1 : said[codes[i]] ? 2 : 3;
    const found = allowed.filter(i => place(i) < 3).sort((a, b) => place(a) - place(b));
    body.replaceChildren(...found.slice(0, most).map(i => {
      const [state, reason, ...numbers] = cells[codes[i]], row = make("tr", ""), badge = make("td", "");
      badge.append(make("span", state, `status ${state}`));
      row.append(make("td", names[i], "name"), badge, make("td", reason, "reason"));
      numbers.forEach((text, position) => {
        row.appendChild(make("td", text, "number")).dataset.label = header[position + 3];
      });
      return row;
    }));
    told.textContent = `Showing ${count(Math.min(most, found.length))} of ${count(found.length)}.`;
    more.hidden = found.length <= most;
  }
  search.oninput = status.onchange = () => { most = PAGE; show(); };
  more.onclick = () => { most *= 3; show(); };
  show();
}

function exploreSizes(root) {
  const {chosen, sizes} = dataOf(root), menu = root.querySelector("select");
  const figure = root.closest("section").querySelector(".figure");
  function show(size) {
    const entry = sizes.find(each => each.size === size), names = root.querySelector(".names");
    menu.value = size;
    root.querySelector("[role=status]").textContent = entry.score;
    root.querySelector("pre").textContent = entry.command;
    names.replaceChildren(...entry.names.map(name => make("code", name)));
    if (size > entry.names.length) names.append(`and ${count(size - entry.names.length)} more`);
    return Plotly.restyle(figure, {x: [[size]], y: [[entry.holdout]]}, figure.data.length - 1);
  }
  menu.onchange = () => show(Number(menu.value));
  // The nearest size along the axis, since a finger cannot hit a point. Plotly covers the plot
  // during a press, so its own event is the one that arrives.
  figure.on("plotly_click", event => show(event.points[0].x));
  return show(chosen);
}

for (const button of document.querySelectorAll("button.copy")) {
  button.onclick = async () => {
    const text = button.parentElement.previousElementSibling;
    getSelection().selectAllChildren(text);
    const copied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
    button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => { button.textContent = "Copy"; }, 1500);
  };
}

const elements = [...document.querySelectorAll(".figure")];
const {figures, dark} = dataOf(document.body);
const touch = matchMedia("(pointer: coarse)").matches, night = matchMedia("screen and (prefers-color-scheme: dark)");
const COLOUR_KEY = /^(\w*color|\d+)$/;
const darkened = figure => JSON.parse(JSON.stringify(figure), (key, value) =>
  COLOUR_KEY.test(key) && typeof value === "string" && Object.hasOwn(dark, value) ? dark[value] : value);

async function draw() {
  await Promise.all(elements.map((element, index) => {
    const {data, layout} = night.matches ? darkened(figures[index]) : structuredClone(figures[index]);
    element.style.height = layout.height + "px";
    element.style.minWidth = (layout.meta?.min_width ?? 0) + "px";
    // A finger on a plot should scroll the page.
    if (touch) layout.dragmode = false;
    const config = {responsive: true, displaylogo: false, modeBarButtons: [["resetScale2d"]], displayModeBar: touch ? false : "hover"};
    return Plotly.newPlot(element, data, layout, config);
  }));
  if (document.getElementById("sizes")) await exploreSizes(document.getElementById("sizes"));
  await Promise.all(elements.map(prepareForPrint));
}

// The figure as the menu shows it, in light colours.
function onPaper(index) {
  const {data, layout} = structuredClone(figures[index]), shown = elements[index];
  const menu = layout.updatemenus?.[0], picked = menu?.buttons[shown.layout.updatemenus[0].active ?? 0];
  if (picked) {
    data.forEach((trace, position) => { trace.visible = picked.args[0].visible[position]; });
    Object.assign(layout, picked.args[1], {updatemenus: [], title: {text: picked.label, font: {size: 13}, x: 0.01, y: 1, yanchor: "top", pad: {t: 4}}});
    layout.margin = {t: 40};
  }
  return [{data, layout}, {format: "svg", width: Math.max(700, layout.meta?.min_width ?? 0), height: layout.height}];
}

// Plots cannot be laid out again while a page prints, but an image shrinks to the paper.
async function prepareForPrint(element, index) {
  const image = element.closest("section").querySelector("img.paper");
  image.src = await Plotly.toImage(...onPaper(index));
  element.on("plotly_buttonclicked", async () => { image.src = await Plotly.toImage(...onPaper(index)); });
}

const slug = text => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 60);
const taken = new Set();
elements.forEach((element, index) => {
  let filename = `${slug(document.title)}-${slug(element.ariaLabel)}`;
  if (taken.has(filename)) filename += `-${index + 1}`;
  taken.add(filename);
  element.closest("section").querySelector("button.save").onclick = () => {
    const [figure, options] = onPaper(index);
    Plotly.downloadImage(figure, {...options, filename});
  };
});

if (document.getElementById("columns")) exploreColumns(document.getElementById("columns"));
night.onchange = () => matchMedia("print").matches || draw();
draw().then(() => { document.body.dataset.drawn = "true"; });
