// Loading an exam's photos, and knowing whether they have loaded.
import { el } from "../shell/dom.js";

const THUMBNAIL_HEIGHT = 96;

/** `state` is "loading", "loaded" or "failed", or "none" for a file that holds no picture. */
export function loadPicture(photo, onChange) {
  const image = el("img", { alt: photo.title, draggable: false });
  const thumbnail = el("canvas", { width: THUMBNAIL_HEIGHT, height: THUMBNAIL_HEIGHT });
  const picture = { photo, image, thumbnail, state: "none", load };

  function settle(state) {
    picture.state = state;
    onChange();
  }

  function load() {
    picture.state = "loading";
    image.src = photo.source;
  }

  image.onload = () => {
    thumbnail.width = (THUMBNAIL_HEIGHT * image.naturalWidth) / image.naturalHeight;
    thumbnail.getContext("2d").drawImage(image, 0, 0, thumbnail.width, thumbnail.height);
    settle("loaded");
  };
  image.onerror = () => settle("failed");
  if (photo.source) load();
  return picture;
}
