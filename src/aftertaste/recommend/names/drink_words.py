"""What some words of beer and wine names are. All are spelled as `typed.words_of` gives them."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.replace("-", " ") for phrase in text.split())


TRADE_WORDS = word_set("""
    the and of by from co company inc ltd llc plc gmbh nv sa ag brewing brewery breweries brewers
    brewpub brouwerij brasserie brauerei birrificio cerveceria beer bier winery wine wines vineyard
    vineyards cellars chateau ch chx domaine dom bodega bodegas weingut tenuta de du des di del da
    do la le les el
""")
"""Left out on both sides: one site's "Harbor Works Brewing Co." is another's "Harbor Works"."""

_SPELLINGS = """
    st:saint ste:sainte mt:mount dr:doctor ol:old ole:old olde:old bros:brothers sam:samuel
    imp:imperial impy:imperial dbl:double ba:barrel-aged bba:bourbon-barrel-aged
    ris:russian-imperial-stout dipa:double-ipa iipa:double-ipa neipa:new-england-ipa
    apa:american-pale-ale ddh:double-dry-hopped pils:pilsner pilsener:pilsner
    hefeweizen:hefe-weizen wit:witbier triple:tripel trippel:tripel quad:quadrupel draught:draft
    blonde:blond octoberfest:oktoberfest koelsch:kolsch maerzen:marzen choc:chocolate cab:cabernet
    sauv:sauvignon sav:sauvignon chard:chardonnay zin:zinfandel sb:sauvignon-blanc pn:pinot-noir
    cdp:chateauneuf-pape cdr:cotes-rhone res:reserve lbv:late-bottled-vintage 1er:premier one:1
    two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 twelve:12 ii:2 iii:3 min:minute
    rosado:rose rosato:rose tinto:red rouge:red rosso:red branco:white bianco:white blanco:white
    weissbier:weizen weisse:weizen
"""
SPELLINGS = {
    short: tuple(full.split()) for short, full in (p.split(":") for p in _phrases(_SPELLINGS))
}
"""Abbreviations and other spellings, each with the words that both sides are brought to."""

SERVING_WORDS = word_set("""
    pint pints half glass gl gls bottle btl bottles can cans tap on draft keg cask carafe magnum
    growler pitcher flight abv ibu alc vol oz ml cl new nv vintage doc docg aoc igt ava no nr ale
    ales craft a
""")
"""Words that a menu may add to any name."""

GRAPES = _phrases("""
    albarino barbera cabernet-franc cabernet-sauvignon carignan carmenere chardonnay chenin-blanc
    gamay garnacha gewurztraminer grenache gruner-veltliner malbec merlot montepulciano moscato
    mourvedre nebbiolo pinot-blanc pinot-grigio pinot-gris pinot-noir pinotage primitivo riesling
    sangiovese sauvignon-blanc semillon shiraz syrah tannat tempranillo torrontes touriga verdejo
    viognier zinfandel
""")

REGIONS = _phrases("""
    alentejo alsace barbaresco barolo barossa beaujolais bolgheri bordeaux bourgogne burgundy
    california carneros casablanca central-otago chablis champagne chateauneuf-pape chianti
    colchagua columbia-valley coonawarra dao douro maipo margaux marlborough mclaren-vale medoc
    mendoza meursault montalcino mosel napa oregon paso-robles pauillac pessac-leognan pfalz
    piedmont piemonte pomerol priorat provence puglia rheingau rhone ribera-duero rioja rueda
    saint-emilion saint-estephe saint-julien sancerre sauternes sicilia sicily sonoma stellenbosch
    toscana tuscany valpolicella veneto willamette loire
""")

PLACE_WORDS = word_set(" ".join(REGIONS)) | word_set("""
    valley county coast argentina australia austria belgium canada chile czech england france
    germany ireland italy japan mexico netherlands nz zealand portugal scotland africa spain uk usa
    grand premier cru classe
""")

KIND_WORDS = word_set(" ".join(GRAPES)) | word_set("""
    ale lager ipa stout porter pilsner saison dubbel tripel quadrupel witbier wheat hefe weizen
    lambic gueuze gose sour barleywine bock doppelbock kolsch helles marzen
    oktoberfest pale amber bitter esb cider blend brut port cava prosecco trappist trappistes style
    american belgian english irish german russian india strong
""")
"""What sort of drink it is. A menu adds or drops these freely, but does not swap them."""

VARIANT_WORDS = word_set("""
    double imperial session light nitro barrel aged bourbon oak reserve reserva riserva gran extra
    special black white red rose dark dunkel blond brown hazy
""")
"""Words that tell one of a maker's items from the next."""

EDITION_WORDS = word_set("""
    light lite na alkoholfrei ice edition premium prestige gravity barrique oaked hopped wild kriek
    apple apricot blackberry blueberry cherry cherries grapefruit lemon lime mango orange passion
    peach pineapple plum raspberry strawberry tangerine watermelon cacao chili chocolate cinnamon
    coconut coffee espresso ginger hazelnut honey maple nuts peanut pumpkin vanilla
""")
"""What a maker adds to a name for a flavoured, lighter or special edition of the same drink."""
