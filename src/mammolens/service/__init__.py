"""The HTTP API, the review page and the DICOM node."""
