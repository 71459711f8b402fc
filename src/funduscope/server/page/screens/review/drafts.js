// What a grader has entered for an exam and not signed. It outlasts a reload, and goes with the tab or a sign-out.
import { clinic } from "../../shell/clinic.js";

const keyOf = (examId) => `draft ${examId} ${clinic.user.account}`;

/** A draft holds the fields of a signing that the grader has set. */
export const loadDraft = (examId) => JSON.parse(sessionStorage.getItem(keyOf(examId))) ?? {};

export const hasDraft = (examId) => Object.keys(loadDraft(examId)).length > 0;

export const saveDraft = (examId, draft) => sessionStorage.setItem(keyOf(examId), JSON.stringify(draft));

export const dropDraft = (examId) => sessionStorage.removeItem(keyOf(examId));
