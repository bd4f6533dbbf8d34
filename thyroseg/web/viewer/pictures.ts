// The decoded frames nearest to the screen. Older ones are dropped, so that memory stays flat.
import type { Scan } from "./scan";

const MOST_PICTURES = 24;
const cache = new Map<string, Promise<ImageBitmap>>();

export function getPicture(scan: Scan, frame: number): Promise<ImageBitmap> {
  const key = `${scan.key}/${frame}`;
  const picture = cache.get(key) ?? scan.fetchPicture(frame).then(createImageBitmap);
  cache.delete(key);
  cache.set(key, picture);
  picture.catch(() => cache.delete(key));
  for (const old of [...cache.keys()].slice(0, -MOST_PICTURES)) cache.delete(old);
  return picture;
}
