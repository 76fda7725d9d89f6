"""Reading DICOM: tolerant of how files are really written, and strict about what they show."""
