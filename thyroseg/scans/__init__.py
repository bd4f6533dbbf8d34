"""Reads scan files into frames: pictures, DICOM, video and voxels. No torch."""
