// Gives each scan a name for its rows and a stem for its masks, which no other scan has.
const known = new Map();
const taken = new Set();
const EXTENSION = /\.(png|jpe?g|jpe|jfif|bmp|tiff?|dcm|dicom|mp4|m4v|mov|avi|nii|nii\.gz|nrrd)$/i;

export function extensionOf(name) {
  return name.match(EXTENSION)?.[0] ?? "";
}

export async function nameFor(file) {
  const identity = `${file.name}/${file.size}/${await checksum(file)}`;
  if (!known.has(identity)) known.set(identity, freeName(file.name));
  return known.get(identity);
}

function freeName(given) {
  // Only what every browser saves unchanged, and nothing that a loop's frame is called.
  const wanted = given
    .normalize("NFC")
    .replace(EXTENSION, "")
    .replace(/[^\p{L}\p{N}._-]+/gu, "_")
    .replace(/^[._-]+/, "")
    .replace(/_frame(\d{4,})$/i, "-frame$1");
  const stem = [...wanted].slice(0, 60).join("") || "scan";
  return {
    name: firstFree("name", (number) => (number > 1 ? `${given} (${number})` : given)),
    stem: firstFree("stem", (number) => (number > 1 ? `${stem}_${number}` : stem)),
  };
}

function firstFree(kind, numbered) {
  const key = (number) => `${kind}/${numbered(number).toLowerCase()}`;
  let number = 1;
  while (taken.has(key(number))) number += 1;
  taken.add(key(number));
  return numbered(number);
}

// FNV-1a. Browsers offer their own hashes only to localhost and to https.
async function checksum(file) {
  const bytes = new Uint8Array(await file.slice(0, 200e6).arrayBuffer());
  let hash = 0x811c9dc5;
  for (let index = 0; index < bytes.length; index += 1) {
    hash = Math.imul(hash ^ bytes[index], 0x01000193);
  }
  return hash;
}
