// Gives each dropped file a name for its rows and a stem for its masks, which no other file has.
const taken = new Set<string>();
const EXTENSION = /\.(png|jpe?g|jpe|jfif|bmp|tiff?|dcm|dicom|mp4|m4v|mov|avi|nii|nii\.gz|nrrd)$/i;

export function getExtension(name: string): string {
  return name.match(EXTENSION)?.[0] ?? "";
}

export function reserveNames(name: string, stem: string) {
  taken.add(`name/${name.toLowerCase()}`).add(`stem/${stem.toLowerCase()}`);
}

export function chooseNames(given: string) {
  // Only what every browser saves unchanged, and nothing that a loop's frame is called.
  const wanted = given
    .normalize("NFC")
    .replace(EXTENSION, "")
    .replace(/[^\p{L}\p{N}._-]+/gu, "_")
    .replace(/^[._-]+/, "")
    .replace(/_frame(\d{4,})$/i, "-frame$1");
  const plain = [...wanted].slice(0, 60).join("") || "scan";
  const name = findFree("name", (number) => (number > 1 ? `${given} (${number})` : given));
  const stem = findFree("stem", (number) => (number > 1 ? `${plain}_${number}` : plain));
  reserveNames(name, stem);
  return { name, stem };
}

function findFree(kind: string, spell: (number: number) => string): string {
  let number = 1;
  while (taken.has(`${kind}/${spell(number).toLowerCase()}`)) number += 1;
  return spell(number);
}

/** Tells one file from another by FNV-1a. Browsers hash only for localhost and for https. */
export function identify(name: string, bytes: Uint8Array): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < bytes.length; at += 1) {
    hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  }
  return `${name}/${bytes.length}/${hash}`;
}
