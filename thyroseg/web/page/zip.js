// A zip without compression, as scans and masks have their own. It is built here because the
// files are here, and together they may be more than the server takes in one request.
const LIMIT = 2 ** 32 - 1;
const MOST_FILES = 2 ** 16 - 1;
const [VERSION, UTF8_NAMES, STORED, MIDNIGHT, FIRST_OF_1980] = [20, 0x800, 0, 0, 0x21];
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit += 1) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

// `files` holds pairs of a path and a Blob.
export async function zipOf(files) {
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const [path, blob] of files) {
    const name = new TextEncoder().encode(path);
    const crc = crc32(new Uint8Array(await blob.arrayBuffer()));
    const described = [
      shorts(VERSION, UTF8_NAMES, STORED, MIDNIGHT, FIRST_OF_1980),
      longs(crc, blob.size, blob.size),
      shorts(name.length, 0),
    ];
    const entry = new Blob([longs(0x04034b50), ...described, name, blob]);
    directory.push(longs(0x02014b50), shorts(VERSION), ...described, shorts(0, 0, 0), longs(0, offset), name);
    parts.push(entry);
    offset += entry.size;
    if (offset > LIMIT || parts.length > MOST_FILES) throw new Error("a zip holds 4 GB; remove some files");
  }
  const listed = new Blob(directory);
  const end = [longs(0x06054b50), shorts(0, 0, parts.length, parts.length), longs(listed.size, offset), shorts(0)];
  return new Blob([...parts, listed, ...end]);
}

// Every machine that runs a browser is little-endian, as zip is.
const shorts = (...values) => Uint16Array.from(values);
const longs = (...values) => Uint32Array.from(values);

function crc32(bytes) {
  let crc = -1;
  for (let index = 0; index < bytes.length; index += 1) {
    crc = CRC_TABLE[(crc ^ bytes[index]) & 255] ^ (crc >>> 8);
  }
  return ~crc;
}
