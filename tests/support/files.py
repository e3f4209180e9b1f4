"""PDF and Word files for tests."""

import io

import docx


def pdf(*pages, title=None, is_locked=False):
    """Each page shows one line of text. An empty one shows nothing, as a scan does to a parser."""
    kids = " ".join(f"{6 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier>>",
        f"<</Title({title or ''})>>",
        f"<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>",
    ]
    for text in pages:
        drawing = f"BT /F 10 Tf 50 700 Td ({text}) Tj ET" if text else ""
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
    file, offsets = "%PDF-1.5\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(len(file))
        file += f"{number} 0 obj {content} endobj\n"
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    trailer = f"<</Size {len(objects) + 1}/Root 1 0 R/Info 4 0 R{'/Encrypt 5 0 R/ID[<01><01>]' * is_locked}>>"
    return f"{file}xref\n1 {len(objects)}\n{table}trailer{trailer}\nstartxref\n{len(file)}\n%%EOF".encode()


def word_file(heading, paragraph, cells=()):
    document = docx.Document()
    document.add_heading(heading, 2)
    document.add_paragraph(paragraph)
    for cell, text in zip(document.add_table(1, len(cells)).rows[0].cells, cells, strict=True) if cells else ():
        cell.text = text
    document.save(file := io.BytesIO())
    return file.getvalue()
