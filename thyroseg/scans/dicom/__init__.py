"""DICOM files. No tag's value is ever printed, and of the patient only a hash is kept."""

from thyroseg.scans.dicom.frames import read_dataset, read_dicom

__all__ = ["read_dataset", "read_dicom"]
