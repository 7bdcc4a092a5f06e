// Milliseconds for a scrub to each tick, with a frame drawn between one and the next.
async () => {
  const [scrubber, times] = [document.getElementById("scrubber"), []];
  for (let stop = 0; stop <= +scrubber.max; stop++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    scrubber.value = stop;
    scrubber.dispatchEvent(new Event("input"));
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times;
}
