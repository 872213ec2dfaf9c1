import pytest

DRINKS = ["Pale Ale", "Gose - Lime", "Stout 2"]


@pytest.mark.parametrize("name", ["{d}_{q}", "{d}: {q}", "{q} [{d}]", "{d} {q}", "{q} - {d}"])
def test_columns_for_each_drink_become_rows(read_text, name):
    header = [name.format(d=d, q=q) for d in DRINKS for q in ("Aroma", "Score", "Notes")]
    rows = ["ana,3,4,Crisp,NA,NA,,2,1,Burnt", "bo,5,5,,4,?!,Tart,1,2,Thin"]
    reviews = read_text("\n".join([",".join(["Taster", *header]), *rows]) + "\n")
    assert reviews.table.rows() == [
        ("ana", "Pale Ale", 4, "Crisp", 3),
        ("ana", "Stout 2", 1, "Burnt", 2),
        ("bo", "Pale Ale", 5, None, 5),
        ("bo", "Gose - Lime", None, "Tart", 4),
        ("bo", "Stout 2", 2, "Thin", 1),
    ]
    assert reviews.reading.left_out[0].lines == [3]


@pytest.mark.parametrize(("who", "name"), [("Name", "{}"), ("", "{}"), ("Name", "Mark each [{}]")])
def test_one_mark_for_each_drink(read_text, who, name):
    header = ",".join([who, *map(name.format, DRINKS), "Average"])
    reviews = read_text(f"{header}\nana,4,,2,3\nbo,5,3,1,3\ncy,3,2,,2.5\nAverage,4,2.5,1.5,2.8\n")
    assert reviews.table.rows()[:2] == [("ana", "Pale Ale", 4), ("ana", "Stout 2", 2)]
    assert len(reviews) == 7


def test_a_table_that_names_its_items_is_no_score_sheet(read_text):
    reviews = read_text("Wine,Rack,Shelf,Bottles\nSyrah,1,2,3\nMerlot,2,4,6\n")
    assert reviews.table.columns == ["item"]


def test_general_remarks_are_no_drinks_text(read_text):
    sheet = f"Name,{','.join(DRINKS)},Remarks\nana,4,3,2,Fun night\nbo,5,3,1,Too cold\ncy,3,2,5,\n"
    reviews = read_text(sheet)
    assert (reviews.table.columns, reviews.reading.unused) == (
        ["user", "item", "rating"],
        ["Remarks"],
    )
    assert read_text(sheet, text="Remarks").table["text"][0] == "Fun night"
