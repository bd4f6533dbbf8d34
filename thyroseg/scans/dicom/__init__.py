"""DICOM files. No tag's value is ever printed, and of the patient only a hash is kept."""

from thyroseg.scans.dicom.frames import dicom_frames

__all__ = ["dicom_frames"]
