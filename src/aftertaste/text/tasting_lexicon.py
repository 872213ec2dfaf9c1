"""Tasting words that a newspaper's lexicon lacks, or knows in another part of speech."""

_BY_PENN_TAG = {
    "JJ": """
        hoppy malty roasty toasty boozy piney citrusy grassy earthy yeasty bready biscuity grainy
        skunky funky estery phenolic resinous dank chocolatey chocolaty caramelly nutty smoky smokey
        oaky woody woodsy peaty spicy peppery herbal floral fruity lemony grapey jammy tannic vinous
        minerally chalky flinty leathery meaty gamy savory buttery creamy silky velvety chewy syrupy
        watery fizzy foamy frothy fluffy bubbly sudsy spritzy prickly zesty tangy racy juicy fleshy
        plush lush tart sour crisp hazy cloudy murky opaque amber tan ruby drinkable sessionable
        quaffable crushable refreshing cloying astringent medium light bodied balanced brut
        semisweet bittersweet fine firm round roasted concentrated rounded structured baked okay ok
        orangish reddish brownish yellowish
    """,
    "NN": """
        hop malt ale lager ipa stout porter pilsner saison dubbel tripel witbier hefeweizen lambic
        barleywine abv ibu mouthfeel aftertaste drinkability carbonation lacing lace head retention
        aroma nose palate finish taste smell bouquet tannin acidity minerality terroir brett ester
        phenol diacetyl booze funk roast toast caramel toffee molasses citrus grapefruit pine resin
        cassis currant plum prune raisin fig cherry berry lime peach melon mango clove coriander
        licorice anise vanilla oak cedar graphite mocha espresso biscuit cracker zest rind pith
        snifter tulip growler bomber pint tap draft brew blend varietal vintage haze bite kick
        chardonnay riesling merlot cabernet sauvignon pinot noir syrah zinfandel viognier raspberry
        blossom cola aging
    """,
    "VB": "pour sip quaff decant linger",
}

TASTING_TAGS = {word: tag for tag, words in _BY_PENN_TAG.items() for word in words.split()}
