// Adds buttons that save a figure as a file, with dark text on white whatever the page's theme.
function addSaveButtons(holder, findPlot) {
  const save = (format) => {
    const plot = findPlot();
    if (!plot) return;
    const font = { family: "Arial, sans-serif", size: 13, color: "#1D2733" };
    const axis = { automargin: true, gridcolor: "#E3E6EA", zeroline: false, exponentformat: "none", title: { font } };
    const colorway = plot.layout.template?.layout?.colorway;
    const template = { layout: { font, colorway, xaxis: axis, yaxis: axis } };
    const layout = { ...plot.layout, template, font, paper_bgcolor: "white", plot_bgcolor: "white" };
    const size = { width: plot.clientWidth, height: plot.clientHeight, scale: format === "png" ? 2 : 1 };
    window.Plotly.downloadImage({ data: plot.data, layout }, { format, filename: "figure", ...size });
  };
  const buttons = ["png", "svg"].map((format) => {
    const button = document.createElement("button");
    button.textContent = `Save as ${format.toUpperCase()}`;
    button.onclick = () => save(format);
    return button;
  });
  holder.replaceChildren(...buttons);
}
