import { useRef } from "preact/hooks";
import { saveFormat, saveForTraining, saveMask, saveTable } from "../downloads";
import { DroppedScan } from "../droppedScan";
import * as state from "../state";
import { Button } from "./Button";

const FORMATS = {
  "dicom-seg": "DICOM SEG, with the patient's tags",
  "dicom-sr": "DICOM SR, with the patient's tags",
  nrrd: "NRRD, for 3D Slicer",
  coco: "COCO",
};

export function Downloads() {
  const menu = useRef<HTMLDetailsElement>(null);
  const [scans, scan] = [state.scans.value, state.view.value && state.current.value];

  function offer(label: string, download: (() => Promise<void>) | null | false) {
    function start() {
      menu.current?.removeAttribute("open");
      if (download) state.report(download(), "Nothing was downloaded");
    }
    return (
      <Button key={label} disabled={!download} onPress={start}>
        {label}
      </Button>
    );
  }

  const hasMask = state.frameView.value?.has_mask ?? false;
  return (
    <details class="menu" ref={menu}>
      <summary>Download</summary>
      <div>
        <h3>All files</h3>
        {offer("nodules.csv", scans.length > 0 && (() => saveTable("nodules")))}
        {offer("lesions.csv", scans.length > 0 && (() => saveTable("lesions")))}
        {scans.some((each) => each instanceof DroppedScan) &&
          offer("Checked scans and masks", saveForTraining)}
        <h3>This scan</h3>
        {offer("Mask as PNG", hasMask && scan && (() => saveMask(scan, state.frame.value)))}
        {Object.entries(FORMATS).map(([format, label]) =>
          offer(label, scan && (() => saveFormat(scan, format))),
        )}
      </div>
    </details>
  );
}
