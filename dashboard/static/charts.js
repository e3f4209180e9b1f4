// Draws a chart in each element that has a `data-chart` attribute, from the data that charts.py builds.
// Tooltips are drawn on the canvas: the library's HTML ones would need inline styles.

const drawn = new Map();
let library;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// The library reads {style|text} as markup.
const plain = (text) => text.replaceAll("{", "{\u200b");

function loadLibrary() {
  return (library ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), { src: "/static/vendor/echarts.min.js", onload }));
  }));
}

function plot(data, xAxis) {
  const axisLabel = { color: colour("muted"), hideOverlap: true };
  const yAxis = { type: "value", splitNumber: 3, axisLabel, splitLine: { lineStyle: { color: colour("line") } } };
  if (data.series.every((each) => each.values.every((value) => Number.isInteger(value?.[1] ?? value ?? 0)))) yAxis.minInterval = 1;
  const hasLegend = data.series.length > 1;
  return {
    useUTC: true,
    grid: { left: 4, right: 8, top: hasLegend ? 32 : 10, bottom: 2 },
    legend: { show: hasLegend, top: 0, right: 0, itemWidth: 10, itemHeight: 10, textStyle: { color: colour("muted") } },
    xAxis: { ...xAxis, axisLabel, axisTick: { show: false }, axisLine: { lineStyle: { color: colour("line") } } },
    yAxis: [yAxis, { ...yAxis, position: "right", splitLine: { show: false }, axisLabel: { color: colour("bad") } }],
    series: data.series.map((each) => ({
      name: each.name,
      type: each.shape,
      data: each.values,
      color: colour(`${each.colour}-fill`),
      yAxisIndex: each.has_own_axis ? 1 : 0,
      stack: each.shape === "bar" ? "all" : undefined,
      barMaxWidth: 44,
      showSymbol: xAxis.type === "category",
      areaStyle: xAxis.type === "time" ? { opacity: 0.12 } : undefined,
    })),
  };
}

// The more findings per page, the stronger the color.
function tileColour({ pages, not_checked, errors, warnings }) {
  if (!errors && !warnings && not_checked * 2 >= pages) return echarts.color.modifyAlpha(colour("muted"), 0.25);
  const [name, findings] = errors ? ["bad", errors] : warnings ? ["warn", warnings] : ["good", 0];
  return echarts.color.modifyAlpha(colour(`${name}-fill`), 0.28 + 0.24 * Math.min(findings / pages, 1));
}

function treemap({ tiles }, element) {
  const counts = (tile) => ["page", "error", "warning"].filter((noun) => tile[`${noun}s`]).map((noun) => count(tile[`${noun}s`], noun));
  const describe = ({ data: tile }) => [plain(tile.name ?? ""), ...counts(tile), ...(tile.not_checked ? [`${tile.not_checked} not checked`] : [])].join("\n");
  // Small tiles get only a tooltip, because a label truncated to one or two letters is useless.
  const areaOfAPage = (element.clientWidth * element.clientHeight) / tiles.reduce((sum, tile) => sum + tile.pages, 0);
  const hasRoom = (tile) => tile.pages * areaOfAPage > 3500;
  return {
    series: {
      type: "treemap",
      left: 0, right: 0, top: 0, bottom: 0,
      roam: false,
      nodeClick: false,
      breadcrumb: { show: false },
      itemStyle: { gapWidth: 2, borderColor: colour("card"), borderRadius: 4 },
      label: { color: colour("text"), position: "insideTopLeft", lineHeight: 16, formatter: describe },
      tooltip: { formatter: describe },
      data: tiles.map((tile) => ({ ...tile, value: tile.pages, label: { show: hasRoom(tile) }, itemStyle: { color: tileColour(tile) } })),
    },
  };
}

function optionsFor(data, element) {
  const tooltip = {
    trigger: data.kind === "tiles" ? "item" : "axis",
    renderMode: "richText",
    confine: true,
    backgroundColor: colour("card"),
    borderColor: colour("line"),
    textStyle: { color: colour("text"), fontSize: 12 },
  };
  const xAxis = data.kind === "time" ? { type: "time", splitNumber: 4, minInterval: 1000 } : { type: "category", data: data.labels };
  return { animation: false, tooltip, ...(data.kind === "tiles" ? treemap(data, element) : plot(data, xAxis)) };
}

function create(element) {
  const chart = echarts.init(element);
  chart.on("click", (clicked) => {
    const link = clicked.data?.link ?? JSON.parse(element.dataset.chart).links?.[clicked.dataIndex];
    if (link) location.assign(link);
  });
  new ResizeObserver(() => chart.isDisposed() || chart.resize()).observe(element);
  return chart;
}

export async function drawCharts(isForced = false) {
  if (!document.querySelector("[data-chart]")) return;
  await loadLibrary();
  for (const element of drawn.keys()) {
    if (!element.isConnected) drawn.delete(element) && echarts.dispose(element);
  }
  for (const element of document.querySelectorAll("[data-chart]")) {
    if (!isForced && drawn.get(element) === element.dataset.chart) continue;
    drawn.set(element, element.dataset.chart);
    const chart = echarts.getInstanceByDom(element) ?? create(element);
    chart.setOption(optionsFor(JSON.parse(element.dataset.chart), element), { notMerge: true });
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts(true));
