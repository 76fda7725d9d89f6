"""A synthetic view as a Digital Mammography FOR PRESENTATION instance."""

import hashlib

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.valuerep import format_number_as_ds

from mammolens.datasets.synthetic.view import WHITE, SyntheticView

_VIEWS = {"CC": ("399162004", "cranio-caudal"), "MLO": ("399368009", "medio-lateral oblique")}
_ORIENTATIONS = {"LCC": "A\\R", "RCC": "P\\L", "LMLO": "A\\FR", "RMLO": "P\\FL"}


def to_dicom(view: SyntheticView) -> Dataset:
    """A dataset that `save_as` writes as a valid file. Views of one seed share a study."""
    name = view.side + view.view
    number = list(_ORIENTATIONS).index(name) + 1
    instance = _uid(view.seed, hashlib.sha256(view.pixels.tobytes()).hexdigest())
    image = Dataset()
    image.preamble = bytes(128)
    image.file_meta = FileMetaDataset()
    elements = {
        "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation,
        "SOPInstanceUID": instance,
        "PatientName": "SYNTHETIC^PHANTOM",
        "PatientID": f"SYNTHETIC-{view.seed}",
        "PatientBirthDate": "",
        "PatientSex": "F",
        "StudyInstanceUID": _uid(view.seed, "study"),
        "StudyDate": "20000101",
        "StudyTime": "120000",
        "StudyID": "SYNTHETIC",
        "StudyDescription": "Drawn by software; no real person",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "SeriesInstanceUID": _uid(view.seed, name),
        "SeriesNumber": number,
        "InstanceNumber": 1,
        "Modality": "MG",
        "Manufacturer": "Synthetic phantom",
        "PresentationIntentType": "FOR PRESENTATION",
        "ImageType": ["ORIGINAL", "PRIMARY", ""],
        "ImageLaterality": view.side,
        "ViewCodeSequence": [_code(*_VIEWS[view.view])],
        "PatientOrientation": _ORIENTATIONS[name],
        "BodyPartExamined": "BREAST",
        "AnatomicRegionSequence": [_code("76752008", "Breast")],
        "OrganExposed": "BREAST",
        "BreastImplantPresent": "NO",
        "PositionerType": "MAMMOGRAPHIC",
        "DetectorType": "DIRECT",
        "AcquisitionContextSequence": [],
        "ImagerPixelSpacing": [format_number_as_ds(view.pixel_mm)] * 2,
        "EstimatedRadiographicMagnificationFactor": 1,
        "PixelIntensityRelationship": "LOG",
        "PixelIntensityRelationshipSign": -1,
        "RescaleIntercept": 0,
        "RescaleSlope": 1,
        "RescaleType": "US",
        "WindowCenter": (WHITE + 1) // 2,
        "WindowWidth": WHITE + 1,
        "PresentationLUTShape": "IDENTITY",
        "LossyImageCompression": "00",
        "BurnedInAnnotation": "NO",
    }
    for keyword, value in elements.items():
        setattr(image, keyword, value)
    image.ViewCodeSequence[0].ViewModifierCodeSequence = []
    image.set_pixel_data(view.pixels, "MONOCHROME2", 12, generate_instance_uid=False)
    image.file_meta.MediaStorageSOPClassUID = image.SOPClassUID
    image.file_meta.MediaStorageSOPInstanceUID = instance
    image.file_meta.ImplementationClassUID = uid.PYDICOM_IMPLEMENTATION_UID
    image.file_meta.FileMetaInformationVersion = b"\0\1"
    image.file_meta.FileMetaInformationGroupLength = 0
    return image


def _uid(seed: int, part: str) -> uid.UID:
    return uid.generate_uid(entropy_srcs=["synthetic mammogram", str(seed), part])


def _code(value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, "SCT", meaning
    return code
