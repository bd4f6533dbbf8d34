"""DICOM files. No tag's value is ever printed, and of the patient only a hash is kept."""

from thyroseg.scans.dicom.frames import dataset_frames, dicom_frames

__all__ = ["dataset_frames", "dicom_frames"]
