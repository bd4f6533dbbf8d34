// Prints, as JSON, what Cornerstone reads from each SOURCE SEGMENTATION REPORT given.
import { readFileSync } from "node:fs";
import { adaptersSEG, adaptersSR } from "@cornerstonejs/adapters";
import { metaData, utilities } from "@cornerstonejs/core";
import dcmjs from "dcmjs";

const { DicomMessage, DicomMetaDictionary } = dcmjs.data;

/** @param {string} path */
function readBytes(path) {
  return new Uint8Array(readFileSync(path)).buffer;
}

/** @param {string} path */
function readDataset(path) {
  return DicomMetaDictionary.naturalizeDataset(DicomMessage.readFile(readBytes(path)).dict);
}

/**
 * Tells Cornerstone of a source's frames, with OHIF's defaults for a picture without a geometry.
 * @param {any} source
 */
function registerFrames(source) {
  const { Rows: rows, Columns: columns, SOPInstanceUID: uid } = source;
  const count = Number(source.NumberOfFrames ?? 1);
  const imageIds = Array.from({ length: count }, (_, index) => `wadors:${uid}/frames/${index + 1}`);
  /** @type {Record<string, object>} */
  const modules = {
    instance: source,
    generalImageModule: { sopInstanceUID: uid },
    generalSeriesModule: { seriesInstanceUID: source.SeriesInstanceUID, modality: "US" },
    imagePixelModule: { rows, columns, samplesPerPixel: 1, bitsAllocated: 8 },
    imagePlaneModule: {
      rows,
      columns,
      rowCosines: [1, 0, 0],
      columnCosines: [0, 1, 0],
      imageOrientationPatient: [1, 0, 0, 0, 1, 0],
      imagePositionPatient: [0, 0, 0],
      rowPixelSpacing: 1,
      columnPixelSpacing: 1,
    },
  };
  metaData.addProvider((type, id) => (imageIds.includes(String(id)) ? modules[type] : undefined));
  return imageIds;
}

/**
 * Gives each frame's labelled pixels, as [index, segment].
 * @param {string} path
 * @param {string[]} imageIds
 */
async function readSegmentation(path, imageIds) {
  const { labelMapImages } = await adaptersSEG.Cornerstone3D.Segmentation.createFromDICOMSegBuffer(
    imageIds,
    readBytes(path),
    { metadataProvider: metaData },
  );
  return labelMapImages[0].map((/** @type {any} */ image) =>
    [...image.getPixelData().entries()].filter(([, segment]) => segment),
  );
}

/**
 * Gives each outline that Cornerstone would draw.
 * @param {string} path
 * @param {string} uid
 * @param {string[]} imageIds
 */
function readReport(path, uid, imageIds) {
  const byFrame = Object.fromEntries(imageIds.map((id, index) => [`${uid}:${index + 1}`, id]));
  const { MeasurementReport } = adaptersSR.Cornerstone3D;
  const tools = MeasurementReport.generateToolState(readDataset(path), byFrame, metaData, {});
  return Object.values(tools)
    .flat()
    .map(({ annotation: { data, metadata } }) => ({
      frame: imageIds.indexOf(metadata.referencedImageId) + 1,
      closed: data.contour.closed,
      points: data.contour.polyline.map((/** @type {any} */ point) =>
        utilities.worldToImageCoords(metadata.referencedImageId, point),
      ),
      area: Number(data.cachedStats[`imageId:${metadata.referencedImageId}`].area),
    }));
}

const results = [];
for (let at = 2; at < process.argv.length; at += 3) {
  const [sourcePath, segmentation, report] = process.argv.slice(at, at + 3);
  const source = readDataset(sourcePath);
  const imageIds = registerFrames(source);
  results.push({
    labels: await readSegmentation(segmentation, imageIds),
    outlines: readReport(report, source.SOPInstanceUID, imageIds),
  });
}
console.log(JSON.stringify(results));
