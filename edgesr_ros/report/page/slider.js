// Wipes between the input and the output, shaded or as depth, under the colour image.
{
  const figure = document.querySelector(".slider");
  const stack = figure.querySelector(".stack");
  const [split, photo] = figure.querySelectorAll("input");

  const show = () => {
    stack.dataset.view = figure.querySelector("select").value;
    stack.style.setProperty("--split", `${split.value}%`);
    figure.querySelector(".photo").style.opacity = photo.value / 100;
  };
  const drag = (event) => {
    if (!event.buttons) return;
    const { left, width } = stack.getBoundingClientRect();
    split.value = (100 * (event.clientX - left)) / width;
    show();
  };

  figure.addEventListener("input", show);
  stack.addEventListener("pointerdown", drag);
  stack.addEventListener("pointermove", drag);
  show();
}
