// The names of what an operator records.

export const HISTORY_TICKS = { symptoms: "Symptoms", laser: "Earlier laser", pregnant: "Pregnant" };

export const AVAILABILITY = [
  { value: null, label: "Can be photographed" },
  { value: "cannot_photograph", label: "Cannot be photographed" },
  { value: "absent", label: "Absent" },
];

export const acuityText = ({ acuity, acuity_written }) => acuity_written ?? String(acuity ?? "");
