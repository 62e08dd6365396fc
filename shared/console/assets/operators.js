"use strict";

for (const log of document.querySelectorAll("[data-tail]")) log.scrollTop = log.scrollHeight;

// The server does a confirmed request only once. This spares it the second click, and keeps the first one's answer.
for (const form of document.querySelectorAll("form[data-once]")) {
  let sent = 0;
  form.addEventListener("submit", (event) => {
    if (Date.now() - sent < 2000) event.preventDefault();
    else sent = Date.now();
  });
}

// Work that outlasts one request goes on by itself.
document.querySelector("form#unfinished")?.requestSubmit();
