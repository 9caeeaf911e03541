"""Pascal VOC: an XML file of boxes for each photo."""

from pathlib import Path
from xml.etree import ElementTree

from ..records import Annotation, LabelledSet
from .files import PhotoIndex, checked_record


def read_voc(path: Path, photos: PhotoIndex) -> LabelledSet | None:
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotation":
        return None
    objects = []
    for item in root.findall("object"):
        x0, y0, x1, y1 = (float(item.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax"))
        objects.append(Annotation(item.findtext("name", "").strip(), (x0, y0, x1, y1)))
    # Files are often renamed after labelling, which leaves a stale name inside.
    name = path.stem + ".jpg" if path.stem.lower() in photos.by_stem else root.findtext("filename", path.stem).strip()
    width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    record = checked_record(photos.find(name, path), (width, height), objects, path)
    return LabelledSet([item.label for item in objects], [record])
