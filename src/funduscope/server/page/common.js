// Text only ever enters the page as text nodes, never as HTML.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

export function select(choices, value, properties) {
  const node = el("select", properties, ...choices.map(([value, text]) => el("option", { value }, text)));
  node.value = value ?? "";
  return node;
}

export async function api(path, method = "GET", body = undefined) {
  const json = body !== undefined && !(body instanceof FormData);
  const options = { method, body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} };
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), options).catch(() => {
    throw new Error("The server does not answer. Nothing was stored.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new Error(Array.isArray(answer.detail) ? answer.detail[0].msg : (answer.detail ?? `The server failed (${response.status}).`));
}

export function say(text) {
  $("message").textContent = text;
  $("message").hidden = !text;
}

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const tag = (decision) => el("span", { className: `tag ${decision}` }, decision);
export const box = (kind, title, ...rest) => el("div", { className: `box ${kind}` }, el("b", {}, title), ...rest);
export const patientOf = (exam) => el("bdi", {}, [exam.patient ?? "Not assigned", exam.name].filter(Boolean).join(" · "));
