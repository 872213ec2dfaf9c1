"""The words from which synthetic beers and their reviews are put together."""

from typing import NamedTuple


class Family(NamedTuple):
    styles: dict[str, float]
    """Each style's usual ABV."""
    appeal: float
    peak_month: int
    colours: str
    notes: str
    bodies: str


# Lists are strings split on ", ", commonest first. Verdicts run from worst to best.
FAMILIES = (
    Family(
        {"American IPA": 6.8, "Imperial IPA": 8.7, "Pale Ale": 5.4},
        0.12,
        6,
        "hazy orange, deep gold, bright copper, cloudy apricot",
        "citrus, pine, grapefruit, hops, mango, resin, orange peel, guava, hoppy bitterness",
        "medium-bodied, dry, sticky, oily, bitter",
    ),
    Family(
        {"Imperial Stout": 10.2, "Oatmeal Stout": 5.9, "Porter": 6.0},
        0.2,
        1,
        "pitch black, dark brown, opaque ebony, deep mahogany",
        "coffee, chocolate, roasted malt, vanilla, molasses, bourbon, cocoa, licorice, smoke, oak",
        "full-bodied, thick, creamy, chewy, warming",
    ),
    Family(
        {"Pale Lager": 4.6, "Pilsner": 5.0, "Light Lager": 4.1},
        -0.4,
        7,
        "pale straw, clear yellow, light gold, pale gold",
        "grain, corn, grass, crackers, hay, rice, white bread, noble hops, honey",
        "light-bodied, crisp, fizzy, clean, snappy",
    ),
    Family(
        {"Hefeweizen": 5.2, "Witbier": 4.9},
        -0.05,
        7,
        "cloudy yellow, hazy straw, milky gold",
        "banana, clove, wheat, lemon, coriander, bubblegum, yeast, chamomile",
        "soft, fluffy, spritzy, pillowy",
    ),
    Family(
        {"Tripel": 8.8, "Dubbel": 7.2, "Saison": 6.4},
        0.12,
        12,
        "burnished gold, murky amber, ruddy chestnut",
        "pear, pepper, raisin, fig, candi sugar, plum, spice, dates, apricot",
        "effervescent, rounded, lively, warming",
    ),
    Family(
        {"Oktoberfest": 5.8, "Brown Ale": 5.5, "Pumpkin Ale": 6.1},
        -0.12,
        10,
        "clear amber, russet, reddish brown, dark copper",
        "caramel, toffee, toast, biscuit, hazelnut, brown sugar, cinnamon, nutmeg",
        "medium-bodied, malty, mellow, sweet",
    ),
    Family(
        {"Gose": 4.5, "Lambic": 5.6},
        0.1,
        5,
        "ruby red, hazy pink, dull gold",
        "cherry, lime, raspberry, green apple, sea salt, funk, rhubarb, gooseberry",
        "tart, puckering, sharp, dry",
    ),
)

FAULTS = "cardboard, skunk, metal, cooked cabbage, butter, sulphur, stale bread, solvent, soap"
HEADS = "white, tan, beige, rocky, small, frothy, two-finger, foamy, khaki"
CARBONATION = "moderate, low, high, fine, gentle, prickly"

OPENINGS = {
    "appearance": "Pours {}, The colour is {}, Looks {} in the glass, Comes out {}",
    "aroma": "Smells of {}, The aroma is {}, On the nose I get {}, The nose has {}",
    "taste": "Tastes of {}, The flavor is {}, The taste opens with {}, Up front there is {}",
    "palate": "The mouthfeel is {}, Feels {}, The body is {}, On the palate it is {}",
}
PAIRINGS = " and {},  with some {},  and a hint of {},  over {},  and plenty of {}"

VERDICTS = {
    "appearance": (
        "ugly, lifeless, murky and grim, not pretty",
        "dull, a bit flat, not attractive, no lacing",
        "ordinary, fine, not bad, average",
        "pretty, good lacing, attractive, nice retention",
        "gorgeous, beautiful, stunning, perfect lacing",
    ),
    "aroma": (
        "skunky, foul, musty and off, not pleasant at all",
        "faint, weak, a bit stale, not inviting",
        "mild, okay, not bad, simple",
        "pleasant, fresh, inviting, not faint at all",
        "wonderful, heavenly, huge and fresh, amazing",
    ),
    "taste": (
        "awful, harsh and metallic, terrible, not good at all",
        "bland, cloying, not good, not balanced",
        "decent, plain, not bad, nothing special",
        "tasty, good, well balanced, not bland at all",
        "delicious, superb, rich and complex, excellent",
    ),
    "palate": (
        "watery, flat and slimy, painfully thin, not drinkable",
        "thin, rough, astringent, not smooth",
        "adequate, passable, not bad, standard",
        "smooth, satisfying, easy to drink, never harsh",
        "silky, luscious, velvety, perfect",
    ),
    "rating": (
        "a drain pour, undrinkable, a terrible beer, one to avoid, not worth finishing",
        "disappointing, forgettable, not great, a mediocre beer, not one I would buy again",
        "not bad, an okay beer, decent enough, average for the style, not terrible",
        "a good beer, very enjoyable, solid, worth buying again, not disappointing",
        "outstanding, a great beer, world class, a new favorite, fantastic",
    ),
}
VERDICT_JOINS = ("; {}.", ", {}.", ". {}.")
SUMMINGS_UP = "Overall this is, All in all it is, I found it, For me it is, In the end it is"

SEASONS = (
    "on a cold winter night, by the fire, over Christmas, while it snowed",
    "on a spring evening, over Easter, on a rainy April day, in the garden",
    "on a hot summer day, at a barbecue, at the beach, after mowing the lawn",
    "on an autumn evening, at Thanksgiving, on Halloween, as the leaves fell",
)
OUTINGS = "On tap at, Shared with, Bottle from, Picked up in, Thanks to, A can from, Tried it in"

NAME_STARTS = (
    "Old, Night, Golden, Iron, Wild, Quiet, Crooked, Salt, Copper, Winter, Lost, Red, Hollow, "
    "Paper, Broken, Lucky, Velvet, Stray, Early, Far, Tin, Blue, Second, Idle"
)
NAME_ENDS = (
    "Lantern, Heron, Ferry, Orchard, Anvil, Compass, Badger, Meadow, Signal, Kettle, Harbor, "
    "Thistle, Ledger, Comet, Otter, Bridge, Almanac, Sparrow, Quarry, Bell, Tide, Acre, Moth"
)
MAKER_KINDS = "Brewing, Brewery, Ales, Beer Works, Brewhouse"
SYLLABLES = (
    "bar, ken, dor, mil, tor, ash, wen, hal, brin, cal, fen, gar, lin, mor, nor, pel, ros, sel, "
    "tam, var, wick, ley, ton, by, den, ford, ham, mere, stow, vik, ber, dal"
)
