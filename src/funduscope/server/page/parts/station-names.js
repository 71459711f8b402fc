// The site and camera that this browser gives the photos it sends. They are kept in the browser.
const KEY = "station-names";

export const stationNames = () => ({ site: "", camera: "", ...JSON.parse(localStorage.getItem(KEY)) });

export const setStationNames = (names) => localStorage.setItem(KEY, JSON.stringify(names));

/** A file that names its own camera keeps that name. */
export function stationFields() {
  const { site, camera } = stationNames();
  return { site, fallback_camera: camera };
}
