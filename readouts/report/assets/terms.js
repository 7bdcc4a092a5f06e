// The terms are plain HTML. The player takes a breach's link to its tick, and this brings its witnesses into sight.
"use strict";
$("terms").addEventListener("click", ({ target }) => {
  if (target.closest("a")) setTimeout(() => $("incidents").scrollIntoView({ block: "end" }), 50);
});
