// Draws the maps that picker.py packs. Labels are only ever in the page's own escaped elements, never given to Plotly.
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

function drawMap(panel, data, source, feature) {
  const points = new Uint16Array(bytes(data.points).buffer);
  const n = points.length / 2;
  const levels = bytes(data.values[source]).subarray(feature * n, (feature + 1) * n);
  const [known, unknown] = [[], []];
  levels.forEach((level, point) => (level > data.levels ? unknown : known).push(point));
  const [width, height] = [0, n].map((start) => points.subarray(start, start + n).reduce((a, b) => Math.max(a, b), 1));
  const pixels = Math.min((panel.clientWidth - 70) / width, (panel.clientHeight - 10) / height);
  const size = Math.min(Math.max(pixels * data.spacing * (data.pooled ? 1.1 : 0.9), 2), 30);
  const trace = (chosen, marker, hover) => ({
    x: chosen.map((point) => points[point]),
    y: chosen.map((point) => points[n + point]),
    mode: "markers",
    marker: { size, symbol: data.pooled ? "square" : "circle", line: { width: 0 }, ...marker },
    ...(hover ? { hovertemplate: "%{marker.color:.2f}<extra></extra>" } : { hoverinfo: "skip" }),
  });
  const top = data.tops[source];
  const ends = data.scale === "own" ? { tickvals: [0, 1], ticktext: ["low", "high"] } : {};
  const marker =
    data.scale === "domains"
      ? { color: known.map((point) => data.palette[levels[point]]) }
      : { color: known.map((point) => (levels[point] / data.levels) * top), colorscale: "Viridis", cmin: 0, cmax: top, colorbar: { thickness: 10, len: 0.6, outlinewidth: 0, ...ends } };
  Plotly.react(
    panel,
    [trace(unknown, { color: data.neutral }), trace(known, marker, ["share", "fixed"].includes(data.scale))],
    { showlegend: false, uirevision: 1, margin: { l: 5, r: 5, t: 5, b: 5 }, xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x", autorange: "reversed" } },
    { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] },
  );
}

function startMaps(figure) {
  const data = JSON.parse(figure.querySelector("script").textContent);
  const draw = () => {
    const feature = figure.querySelector(".feature").selectedIndex;
    for (const side of figure.querySelectorAll(".side")) {
      drawMap(side.querySelector(".map"), data, side.querySelector("select").selectedIndex, feature);
    }
  };
  figure.addEventListener("change", draw);
  draw();
}

// A map in a closed fold has no size, so it is drawn when that opens.
function startVisibleMaps() {
  for (const figure of document.querySelectorAll(".maps:not(.started)")) {
    if (!figure.closest("details:not([open])")) {
      figure.classList.add("started");
      startMaps(figure);
    }
  }
}
document.addEventListener("toggle", startVisibleMaps, true);
startVisibleMaps();
