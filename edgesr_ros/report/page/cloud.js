// Draws the input's and the output's points from one viewpoint. It needs no WebGL, which a
// robot's computer or a remote desktop may lack.
{
  const START = { yaw: 0.5, pitch: 0.25, zoom: 1 };
  const RADIANS_PER_PIXEL = 0.006;
  const KEY_PIXELS = 15;
  const KEY_ZOOM = 1.2;
  const BACK_OFF = 1.25; // times the pivot's distance, so that a turned scene stays in view

  const figure = document.querySelector(".cloud");
  const pair = figure.querySelector(".pair");
  const grid = JSON.parse(figure.dataset.grid);
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const colors = new Uint32Array(bytes(figure.dataset.colors).buffer);
  const clouds = [...figure.querySelectorAll("canvas")].map((canvas) => ({
    canvas,
    counts: new Uint16Array(bytes(canvas.dataset.depth).buffer),
  }));
  let view = { ...START };

  const draw = ({ canvas, counts }) => {
    const { width, height } = canvas;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const nearest = new Float32Array(width * height).fill(Infinity);
    const [cosYaw, sinYaw] = [Math.cos(view.yaw), Math.sin(view.yaw)];
    const [cosPitch, sinPitch] = [Math.cos(view.pitch), Math.sin(view.pitch)];
    const focal = view.zoom * grid.fx * Math.min(width / grid.columns, height / grid.rows);
    const side = Math.min(Math.ceil(focal / grid.fx), 5);
    for (let n = 0; n < counts.length; n++) {
      if (!counts[n]) continue;
      const z = counts[n] * grid.unit;
      const x = (((n % grid.columns) - grid.cx) / grid.fx) * z;
      const y = ((Math.floor(n / grid.columns) - grid.cy) / grid.fy) * z;
      const across = cosYaw * x - sinYaw * (z - grid.pivot);
      const ahead = sinYaw * x + cosYaw * (z - grid.pivot);
      const distance = sinPitch * y + cosPitch * ahead + BACK_OFF * grid.pivot;
      const u = Math.round(width / 2 + (focal * across) / distance);
      const v = Math.round(height / 2 + (focal * (cosPitch * y - sinPitch * ahead)) / distance);
      if (!(distance > 0 && u >= 0 && v >= 0 && u + side <= width && v + side <= height)) continue;
      for (let row = v; row < v + side; row++) {
        for (let at = row * width + u; at < row * width + u + side; at++) {
          if (distance < nearest[at]) {
            nearest[at] = distance;
            pixels[at] = colors[n];
          }
        }
      }
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  };

  let request = 0;
  const redraw = () => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(() => clouds.forEach(draw));
  };
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const turn = (right, down) => {
    view.yaw += right * RADIANS_PER_PIXEL;
    view.pitch = clamp(view.pitch + down * RADIANS_PER_PIXEL, -Math.PI / 2, Math.PI / 2);
  };
  const zoom = (factor) => (view.zoom = clamp(view.zoom * factor, 0.25, 10));

  const pointers = new Map();
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
  pair.addEventListener("pointerdown", (event) => {
    pair.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  pair.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  pair.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const other = [...pointers.values()].find((pointer) => pointer !== before);
    if (other) zoom(gap(event, other) / gap(before, other));
    else turn(event.clientX - before.clientX, event.clientY - before.clientY);
    pointers.set(event.pointerId, event);
    redraw();
  });
  pair.addEventListener("wheel", (event) => {
    if (document.activeElement !== pair) return; // until it is clicked, the page scrolls past it
    event.preventDefault();
    zoom(KEY_ZOOM ** -Math.sign(event.deltaY));
    redraw();
  });

  const keys = {
    ArrowLeft: () => turn(-KEY_PIXELS, 0),
    ArrowRight: () => turn(KEY_PIXELS, 0),
    ArrowUp: () => turn(0, -KEY_PIXELS),
    ArrowDown: () => turn(0, KEY_PIXELS),
    "+": () => zoom(KEY_ZOOM),
    "=": () => zoom(KEY_ZOOM),
    "-": () => zoom(1 / KEY_ZOOM),
    0: () => (view = { ...START }),
  };
  pair.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    redraw();
  });
  redraw();
}
