"""Whole folders, laid out as each tool writes them. None needs a flag."""

import json

import pytest

from crnn.data.dataset import read_dataset
from tests.data.files import listed, png, write

ESCRIPTORIUM = """<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
 <Description><MeasurementUnit>pixel</MeasurementUnit>
  <sourceImageInformation><fileName>a.png</fileName></sourceImageInformation></Description>
 <Tags><OtherTag ID="BT1" LABEL="MainZone" DESCRIPTION="block type MainZone"/></Tags>
 <Layout><Page WIDTH="120" HEIGHT="16" PHYSICAL_IMG_NR="0" ID="eSc_dummypage_">
  <PrintSpace HPOS="0" VPOS="0" WIDTH="120" HEIGHT="16">
   <TextBlock HPOS="0" VPOS="0" WIDTH="120" HEIGHT="16" ID="eSc_textblock_1" TAGREFS="BT1">
    <Shape><Polygon POINTS="0 0 120 0 120 16 0 16"/></Shape>
    <TextLine ID="eSc_line_1" BASELINE="2 12 118 12" HPOS="2" VPOS="1" WIDTH="116" HEIGHT="14">
     <Shape><Polygon POINTS="2 12 2 1 118 1 118 15 2 15"/></Shape>
     <String CONTENT="Pier &amp; 7" HPOS="2" VPOS="1" WIDTH="116" HEIGHT="14"></String>
    </TextLine></TextBlock></PrintSpace></Page></Layout></alto>"""
TRANSKRIBUS = """<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
 <Metadata><Creator>Transkribus</Creator><TranskribusMetadata docId="1" pageNr="1"/></Metadata>
 <Page imageFilename="a.png" imageWidth="120" imageHeight="16">
  <ReadingOrder><OrderedGroup id="ro_1"><RegionRefIndexed index="0" regionRef="r1"/></OrderedGroup>
  </ReadingOrder>
  <TextRegion id="r1" custom="readingOrder {index:0;}"><Coords points="0,0 120,0 120,16 0,16"/>
   <TextLine id="r1l1" custom="readingOrder {index:0;}"><Coords points="2,1 118,1 118,15 2,15"/>
    <Baseline points="2,12 60,13 118,12"/><TextEquiv><Unicode>Pier &amp; 7</Unicode></TextEquiv>
   </TextLine><TextEquiv><Unicode>Pier &amp; 7</Unicode></TextEquiv></TextRegion></Page></PcGts>"""
METS = '<mets xmlns="http://www.loc.gov/METS/"/>'
TEXT = "Pier & 7"
MMOCR = {
    "metainfo": {"dataset_type": "TextRecogDataset", "task_name": "textrecog"},
    "data_list": [{"instances": [{"text": TEXT}], "img_path": "imgs/a.png"}],
}

# tool: (the sample's id, the files)
LAYOUTS = {
    "eScriptorium": ("a.png#eSc_line_1", {"a.xml": ESCRIPTORIUM, "METS.xml": METS}),
    "Transkribus": ("a.png#r1l1", {"page/a.xml": TRANSKRIBUS, "mets.xml": METS}),
    "docTR": ("images/a.png", {"labels.json": json.dumps({"a.png": TEXT}, indent=1)}),
    "EasyOCR and PPOCRLabel": (
        "crop_img/a_crop_0.png",
        {
            "rec_gt.txt": f"crop_img/a_crop_0.png\t{TEXT}\n",
            "crop_img/labels.csv": f"filename,words\na_crop_0.png,{TEXT}\n",
        },
    ),
    "ICDAR": ("word_1.png", {"gt.txt": f'\ufeffword_1.png, "{TEXT}"\r\n'}),
    "IAM, flat": (
        "lines/a01-000u-00.png",
        {"lines.txt": "#--- lines.txt ---#\n#\na01-000u-00 ok 154 19 408 746 1661 89 Pier|&|7\n"},
    ),
    "MMOCR": (
        "imgs/a.png",
        {
            "labels.json": json.dumps(MMOCR, indent=4),
            "old_label.jsonl": json.dumps({"filename": "a.png", "text": TEXT}) + "\n",
            "old_label.txt": f"a.png {TEXT}\n",
        },
    ),
    "PyLaia": (
        "train/270-01.png",
        {
            "train.txt": "train/270-01.png P i e r <space> & <space> 7\n",
            "train_eval.txt": f"train/270-01.png {TEXT}\n",
            "train_ids.txt": "train/270-01.png\n",
            "syms.txt": "<ctc> 0\n& 1\n7 2\nP 3\ne 4\ni 5\nr 6\n<space> 7\n",
        },
    ),
}


@pytest.mark.parametrize("tool", LAYOUTS)
def test_a_tools_folder_needs_no_flag(tmp_path, tool):
    name, files = LAYOUTS[tool]
    dataset = read_dataset(write(tmp_path, files | {name.partition("#")[0]: png(tool)}))
    assert (listed(tmp_path), dataset.skipped) == ([(name, TEXT)], [])
    assert dataset[0].image.open().width > 100
