for (const figure of document.querySelectorAll("figure.plot")) {
  const plot = figure.querySelector(".canvas");
  Plotly.newPlot(plot, JSON.parse(figure.querySelector("script").textContent));
  addSaveButtons(figure.querySelector(".save"), () => plot);
}

// In a preview the page has no address of its own, and a plain link would leave it.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.onclick = (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  };
}
