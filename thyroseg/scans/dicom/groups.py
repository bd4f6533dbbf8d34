"""An enhanced DICOM file keeps in functional groups what others keep at the top."""

from pydicom import Dataset


def holder_of(dataset: Dataset, sequence: str, number: int = 1) -> Dataset:
    """The item of that sequence for this frame, or for all frames, or else the file itself."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[number - 1 : number]
    for groups in (*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])):
        if items := groups.get(sequence):
            return items[0]
    return dataset
