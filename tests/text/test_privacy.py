import polars as pl
import pytest

from aftertaste.text.privacy import MASK, mask_contacts

DETAILS = [
    "jane.doe+beer@mail.example.co.uk",
    "jürgen@bräu.example",
    "jane [at] example [dot] com",
    "555-867-5309",
    "867-5309",
    "(555) 867-5309",
    "555.867.5309",
    "555 867 5309",
    "1-800-555-0100",
    "5558675309",
    "+44 20 7946 0958",
    "+49 (0)30 901820",
    "020 7946 0958",
    "030/9018201",
    "01 23 45 67 89",
    "01.23.45.67.89",
    "612 34 56 78",
    "112-4567890-1234567",
    "48291047",
    "4111 1111 1111 1111",
    "1Z999AA10123456784",
    "ORD-2024-0048213",
]
HARMLESS = [
    "8/10 4.5/5 92/100",
    "4 4 3.5 4 4.5 4 4",
    "7/4/8/4/16",
    "7-4-8-4-16-10",
    "88-90 91-93 95",
    "$1,299.99 or $1299999",
    "1 250 000 Ft",
    "2015-2020",
    "2005 2006 2007",
    "2024-03-15 14:30",
    "15.03.2024",
    "03/15/2024 330 ml",
    "20240315",
    "5.5% 330-500 ml",
    "750-1500ml",
    "330 500 750",
    "1920x1080 1920X1080",
    "3.14159265",
    "RTX4090 WH-1000XM4",
    "tap @ home. Good",
    "12oz@5.5%",
]


@pytest.mark.parametrize("detail", DETAILS)
def test_a_detail_is_masked_in_place(detail):
    masked = mask_contacts(pl.Series([f"Très bon, see {detail}. 4/5"])).item()
    assert masked == f"Très bon, see {MASK * len(detail)}. 4/5"


@pytest.mark.parametrize("figure", HARMLESS)
def test_other_figures_stay(figure):
    text = f"Good, {figure}, thanks"
    assert mask_contacts(pl.Series([text])).item() == text


def test_the_input_is_unchanged_and_nulls_stay():
    texts = pl.Series("text", [None, "a@example.com", "fine"])
    masked = mask_contacts(texts)
    assert (masked.name, masked.to_list()) == ("text", [None, MASK * 13, "fine"])
    assert texts[1] == "a@example.com"
