// Naming a patient, the same way on every screen.
import { el } from "../shell/dom.js";

const withIssuer = (id, issuer) => (issuer ? `${issuer}/${id}` : id);

// The marks keep a name that is written from right to left from turning the id around.
const joined = (id, name) => (name ? `${id} · \u2068${name}\u2069` : id);

/** Of a patient's record. */
export const patientName = ({ id, issuer, name }) => joined(withIssuer(id, issuer), name);

/** Of an exam's line in a list, or of an assessment. */
export const ownerName = ({ patient, issuer, name }) =>
  patient ? joined(withIssuer(patient, issuer), name) : "Not assigned";

export const patientFacts = ({ birth_date, sex }) =>
  [birth_date && `born ${birth_date}`, sex].filter(Boolean).join(" · ");

export const recordLink = (number, text) => (number ? el("a", { href: `#patients/${number}` }, text) : text);
