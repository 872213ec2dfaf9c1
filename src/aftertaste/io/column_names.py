"""What columns are called, in English, French, German and Spanish, and in part in others.

Names are compared by `key`, so case, accents, spaces and punctuation never matter. Each list is in
order of preference.
"""

import functools
import re
import unicodedata

_THINGS = (
    "item product beer wine movie film book business restaurant hotel listing app game album "
    "place recipe course anime whisky coffee airline cider show song track"
)


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _each(stems: str, endings: str) -> str:
    return " ".join(stem + ending for ending in endings.split() for stem in stems.split())


_LISTS = {
    "user": _each("user reviewer customer author member taster rater profile client", "id")
    + " consumerid consumeruserid guestid steamid authorsteamid uid idutilisateur idusuario"
    " idclient idcliente kundennummer benutzerid user "
    + _each("user profile reviewer customer consumer author taster member critic screen", "name")
    + " "
    + _each("user reviewer author consumer", "displayname nickname")
    + " displayname"
    + " userprofilename userusername authorusername reviewer taster customer member rater critic"
    " judge nickname person reviewedby utilisateur client degustateur pseudo membre benutzer"
    " benutzername nutzer kunde verkoster rezensent bewerter mitglied usuario cliente catador"
    " reviewers guest participant respondent utente uzytkownik kullanıcı пользователь"
    " 用户 用户名 用户id",
    "item": _each(_THINGS, "id uid") + " beerbeerid winewineid productproductid parentasin asin sku"
    " gmapid offeringid clothingid packagename isbn isbn13 iid idproduit idproducto produktid"
    " artikelnummer productsku producthandle 商品id",
    "item_name": _each(_THINGS, "name title") + f" {_THINGS} whiskey drink drugname biere vin"
    " produit article livre bier wein produkt produktname artikel buch cerveza vino producto"
    " articulo pelicula libro nomduproduit nomduvin nomdelabiere nomdulivre nomdufilm cuvee"
    " nombredelproducto nombredelvino nombredelacerveza nombredellibro biername weinname"
    " namedesbieres namedesweins prodotto produto urun товар 商品名称"
    " storename shopname branch firm attraction "
    + _each("which what", "beer wine whisky coffee book film"),
    "maker": "maker breweryname brewery brewername brewer winery wineryname producer brand"
    " brandname manufacturer distillery roaster artist director breweryid brewerid beerbrewerid"
    " wineryid brasserie producteur domaine marque fabricant brauerei hersteller weingut marke"
    " cerveceria bodega productor marca fabricante",
    "style": "style beerstyle stylename beertype variety varietal winevariant winetype grape genre"
    " genres category maincategory productcategory categories cepage categorie stil bierstil sorte"
    " rebsorte kategorie estilo variedad uva categoria",
    "abv": "abv beerabv alcohol alcoholcontent alcool alkohol alkoholgehalt graduacion",
    "price": "price productprice wineprice prix preis precio",
    "year": "year vintage wineyear releaseyear yearpublished millesime annee jahrgang jahr anada"
    " cosecha ano",
    "time": "time timeunix unixreviewtime unixtime timestamp datetime date createdat created"
    " tastingdate daterated ratedat reviewedat publishedat postedat submittedat at when datum"
    " fecha zeit zeitpunkt tasted posted day createtime updated data дата tarih 时间 日付",
    "text": "text review reviewbody body fulltext tastingnotes tastingnote texte avis critique"
    " rezension bewertungstext texto resena recensione recenzja opinia yorum отзыв 评论 评论内容",
    "remark": "comment comments content notes note feedback opinion remarks impressions message"
    " commentaire commentaires remarques kommentar notizen bemerkung bewertung comentario"
    " comentarios notas critica description beschreibung descripcion",
    "pro": "pros pro positivereview positive liked advantages avantages vorteile ventajas",
    "con": "cons con negativereview negative disliked disadvantages inconvenients nachteile"
    " desventajas",
    "verdict": "recommended recommend recommendation wouldrecommend isrecommended recommendedind"
    " votedup thumbs thumb thumbsup vote verdict like liked satisfaction label sentiment",
    "status": "state status curated moderationstatus commentapproved spam isspam",
    "headline": "reviewtitle reviewstitle commenttitle headline summary subject uberschrift",
    "title": "title titre titel titulo",
    "name": "name nom nombre",
    "author": "author authors auteur autor",
}
ROLES = {role: tuple(listed.split()) for role, listed in _LISTS.items()}

RATING_WORDS = _set(
    "rating ratings stars star score scores points pts overall grade rate note etoiles notation "
    "evaluation bewertung sterne punkte wertung gesamtnote gesamtbewertung calificacion "
    "puntuacion valoracion estrellas puntos nota voto valutazione avaliacao ocena puan оценка "
    "реитинг 评分 評価"
)
_FIRM_RATING_WORDS = _set("rating ratings stars score bewertung calificacion")
"""Those that mean a rating beside any other word, unlike "rate" in "exchange rate"."""
OWN_WORDS = _set("my your ma meine mi")
PLAIN_WORDS = OWN_WORDS | _set(
    "review reviews user reviewer customer given final globale gesamt general"
)
"""Words that leave a rating the reviewer's overall one."""
NEVER_WORDS = _set(
    "avg average mean median global community weighted count counts num number n total votes vote "
    "imdb critic critics meta sentiment polarity compound predicted prediction helpful helpfulness "
    "useful reply replies response answer developer owner id url link address email private max "
    "min std rank birth birthday release released published joined since moyenne durchschnitt "
    "durchschnittliche anzahl antwort reponse promedio media respuesta translated "
    "translation"
)
"""Words that mark a column as about something other than this one review."""
TIME_WORDS = _set("date time timestamp datum fecha")
TEXT_WORDS = _set(
    "review text body content comment comments notes feedback remarks thoughts impressions words"
)
NO_ITEM_WORDS = _set(
    "review rating comment opinion post order session transaction checkin visit row record entry "
    "reference invoice ticket device survey response source language category genre country city "
    "region store shop brand type status unit account person student employee player"
)
"""What an id may be of, other than the thing that is rated."""
BOOK_KEYS = _set("isbn isbn13 isbnuid publisher pages book booktitle bookid livre buch libro")

RESTATED_RATING = (
    r"(?i)^\W*(?:(?:one|two|three|four|five|une?|deux|trois|quatre|cinq|ein|zwei|drei|vier|fünf|una"
    r"|dos|tres|cuatro|cinco|\d+(?:[.,]\d+)?)(?:\s*(?:/|out of)\s*\d+)?[\s-]*"
    r"(?:stars?|étoiles?|sterne?|estrellas?)|\d+(?:[.,]\d+)?\s*(?:/|out of)\s*\d+|[★☆⭐*])\W*$"
)
"""A headline such as "Five Stars", which would hand a model the answer."""

VERDICT = (
    r"(?i)\b(?:great|good|love[ds]?|best|excellent|nice|perfect|amazing|awesome|ok|okay|meh|bad|"
    r"poor|awful|terrible|worst|not|very|disappoint\w+|recommend\w*|super|top|bien|gut|bueno)\b|!"
)
"""What headlines hold far more often than the names of things do."""

_ASPECTS = {
    "appearance": "look looks apparence aspect aussehen optik apariencia",
    "aroma": "smell nose arome nez geruch olor nariz",
    "palate": "feel mouthfeel bouche mundgefuhl paladar",
    "taste": "flavor flavour gout saveur geschmack sabor",
    "finish": "aftertaste abgang",
    "service": "servicio",
    "food": "essen comida",
    "cleanliness": "proprete sauberkeit limpieza",
    "location": "lage ubicacion",
    "value": "valueformoney",
    "quality": "qualite qualitat calidad",
    "atmosphere": "ambience ambiance ambiente",
}
_OTHER_ASPECTS = _set(
    "body balance acidity sweetness bitterness drinkability rooms sleepquality comfort staff "
    "facilities checkin communication accuracy delivery packaging story plot acting graphics sound "
    "gameplay"
)
ASPECTS = {word: name for name, words in _ASPECTS.items() for word in (name, *words.split())}
ASPECTS |= {name: name for name in _OTHER_ASPECTS}

_FAMILIAR = frozenset(
    name for kind, listed in ROLES.items() if kind not in ("verdict", "status") for name in listed
)
_WRAPPERS = re.compile(
    r"^(?:(?:properties|attributes|fields|node|_source)\.|im:)|\.(?:label|\$\w+)$"
    r"|:(?:token|float|int|integer|str|string|long|double)(?:_seq)?$"
)
"""What an API's envelope or a typed header adds to a name."""


@functools.lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of "reviewerID" or "Rating (1-5)", in lower case and without the aside."""
    bare = _WRAPPERS.sub("", name[:200])
    bare = re.sub(r"(?<=[\w?])\s*(?:[(\[].{0,40}[)\]]|(?:/|out of)\s*\d+)\W*$", "", bare)
    plain = "".join(c for c in unicodedata.normalize("NFKD", bare) if not unicodedata.combining(c))
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()))


def key(name: str) -> str:
    return "".join(words(name))


def keys(name: str) -> tuple[str, str]:
    """The key, and the key without a leading "review", "my" or "your"."""
    parts = words(name)
    prefixed = len(parts) > 1 and (parts[0] in OWN_WORDS or parts[0] in ("review", "reviews"))
    whole = "".join(parts)
    return whole, "".join(parts[1:]) if prefixed else re.sub("^review(?=..(?<!er))", "", whole)


def is_a(kind: str, name: str) -> bool:
    """Whether the name is among those of a kind in `ROLES`."""
    return any(each in ROLES[kind] for each in keys(name))


def rating_subject(name: str) -> str | None:
    """What a column rates: "" for the whole, "aroma" for "review/aroma", None for no rating."""
    parts = words(name)
    if len(parts) == 1 and (glued := _GLUED.fullmatch(parts[0])):
        parts = glued.groups()
    if _QUESTION.fullmatch(" ".join(parts)):
        return ""
    subject = "".join(w for w in parts if w not in RATING_WORDS and w not in PLAIN_WORDS)
    if subject in ASPECTS:
        return ASPECTS[subject]
    telling = _FIRM_RATING_WORDS if subject else RATING_WORDS
    if telling.isdisjoint(parts) or not (NEVER_WORDS | TIME_WORDS).isdisjoint(parts):
        return "" if parts[:1] == ("total",) and parts[-1] in ("score", "points") else None
    return subject


_QUESTION = re.compile(
    f"how (would|do|did) you rate (it|us|(this|the|your) ({_THINGS.replace(' ', '|')}|experience))"
    "( overall)?|(overall )?how (satisfied (are|were) you|likely are you to recommend).*"
)
_GLUED = re.compile(f"({'|'.join(sorted(PLAIN_WORDS))}|star|overall)(rating|score|stars|overall)")


def is_familiar(name: str) -> bool:
    subject = rating_subject(name)
    return not _FAMILIAR.isdisjoint(keys(name)) or subject == "" or subject in ASPECTS
