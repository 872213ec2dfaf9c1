import json

import polars as pl
import pytest

from aftertaste.data.synthetic.generator import generate
from aftertaste.errors import InputError, OptionError
from aftertaste.io import read

# Invented reviews under each export's header, and what the first clean row must hold.
EXPORTS = {
    "Untappd": (
        "beer_name,brewery_name,beer_type,comment,rating_score,created_at,bid,global_rating_score\n"
        "Gold,Harbor,Lager,Crisp,4.25,2021-03-04 13:05:15,11,3.7",
        {"user": "me", "item": "11", "maker": "Harbor", "rating": 4.25, "text": "Crisp"},
    ),
    "Vivino": (
        "Winery,Wine name,Vintage,Average rating,Scan date,Your rating,Your review,Personal Note\n"
        "Hill,Syrah,2019,3.9,2021-03-04 14:36:21,4.5,Peppery,a gift",
        {"user": "me", "item": "Syrah 2019 (Hill)", "rating": 4.5, "text": "Peppery"},
    ),
    "Goodreads": (
        "Book Id,Title,Author,My Rating,Average Rating,Date Read,Date Added,My Review\n"
        "7,Dune Road,A. Writer,0,4.1,,2021/03/04,",
        {
            "user": "me",
            "item_name": "Dune Road",
            "maker": "A. Writer",
            "rating": None,
            "time": "2021-03-04",
        },
    ),
    "The StoryGraph": (
        "Title,Authors,Read Status,Date Added,Last Date Read,Star Rating,Review\n"
        "Dune Road,A. Writer,read,2021/03/04,,3.75,Slow",
        {"user": "me", "item_name": "Dune Road", "rating": 3.75, "text": "Slow"},
    ),
    "Rate Your Music": (
        "RYM Album, First Name,Last Name,Title,Release_Date,Rating,Review\n7,,Gulls,Tides,1990,0,",
        {"user": "me", "item": "7", "item_name": "Tides", "maker": "Gulls", "rating": None},
    ),
    "Letterboxd": (
        "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Review,Tags,Watched Date\n"
        "2021-05-01,Harbor,1984,x,3.5,,Slow,,2021-03-04",
        {"user": "me", "item": "Harbor 1984", "rating": 3.5, "text": "Slow", "time": "2021-03-04"},
    ),
    "IMDb": (
        "Const,Your Rating,Date Rated,Title,URL,Title Type,IMDb Rating,Year,Genres,"
        "Num Votes,Release Date,Directors\n"
        "tt01,3,2021-03-04,Harbor,x,Movie,7.9,1984,Drama,120,1984-01-01,D. Rector",
        {"user": "me", "item": "tt01", "rating": 3, "maker": "D. Rector", "time": "2021-03-04"},
    ),
    "Amazon customer reviews": (
        "marketplace\tcustomer_id\treview_id\tproduct_id\tproduct_title\tstar_rating\thelpful_votes\t"
        "review_headline\treview_body\treview_date\n"
        "US\t12\tR1\tB01\tKettle\t5\t3\tFive Stars\tBoils fast\t2015-08-31",
        {"user": "12", "item": "B01", "item_name": "Kettle", "rating": 5, "text": "Boils fast"},
    ),
    "Amazon fine foods": (
        "Id,ProductId,UserId,ProfileName,HelpfulnessNumerator,Score,Time,Summary,Text\n"
        "1,B01,A3,del,1,5,1303862400,Good stuff,My dog agrees",
        {"user": "A3", "item": "B01", "rating": 5, "text": "\u2061Good stuff\n\u2063My dog agrees"},
    ),
    "Datafiniti": (
        "id,name,brand,reviews.date,reviews.numHelpful,reviews.rating,reviews.text,reviews.title,reviews.username\n"
        "1,Kettle,Acme,2017-01-13T00:00:00.000Z,0,4,Boils fast,Handy,ana",
        {
            "user": "ana",
            "item": "Kettle (Acme)",
            "rating": 4,
            "text": "\u2061Handy\n\u2063Boils fast",
        },
    ),
    "Google Play": (
        "reviewId,userName,content,score,thumbsUpCount,at,replyContent,repliedAt,appId\n"
        "g1,Ana,Crashes,1,4,2021-03-04 10:00:00,Sorry to hear,2021-03-09 10:00:00,org.app",
        {"user": "Ana", "item": "org.app", "rating": 1, "text": "Crashes", "time": "2021-03-04"},
    ),
    "Kaggle wine": (
        ",country,description,designation,points,price,taster_name,title,variety,winery\n"
        "0,Italy,Brisk acidity,Vulka,87,,K. Taster,Hill 2013 Vulka (Etna),White Blend,Hill",
        {
            "user": "K. Taster",
            "item": "Hill 2013 Vulka (Etna)",
            "rating": 87,
            "text": "Brisk acidity",
        },
    ),
    "Booking": (
        "Hotel_Name,Average_Score,Review_Date,Negative_Review,Positive_Review,Total_Number_of_Reviews,Reviewer_Score\n"
        "Arena,7.7,8/23/2017,Noisy,Nice park,1403,2.9",
        {
            "item": "Arena",
            "rating": 2.9,
            "text": "\u2062Nice park\n\u2064Noisy",
            "time": "2017-08-23",
        },
    ),
    "Shopify": (
        "product_handle,state,rating,title,author,email,location,body,reply,created_at,replied_at\n"
        "lamp,published,5,,Ana,a@example.org,Leeds,Warm light,Thanks,2021-03-04 10:00:00 -0400,",
        {"user": "Ana", "item": "lamp", "rating": 5, "text": "Warm light", "time": "2021-03-04"},
    ),
    "Trustpilot": (
        "Review Id,Review Created (UTC),Review Consumer User Id,Review Username,Review Title,"
        "Review Content,Review Stars,Reference Id,Company Response,Business Unit Id,Location Name\n"
        "r1,2021-03-04 10:00:00,c7,Ana,,Late twice,2,o9,Sorry,b1,Leeds",
        {"user": "c7", "item": "Leeds", "rating": 2, "text": "Late twice", "time": "2021-03-04"},
    ),
    "App Store Connect": (
        '{"data": [{"id": "1", "attributes": {"rating": 2, "title": null,'
        '"body": "Crashes", "reviewerNickname": "ana", "createdDate": "2021-03-04T08:00-07:00"}}]}',
        {"user": "ana", "rating": 2, "text": "Crashes", "time": "2021-03-04"},
    ),
    "the App Store's feed": (
        '{"feed": {"entry": [{"author": {"name": {"label": "ana"}}, "im:rating": {"label": "2"},'
        '"updated": {"label": "2021-03-04T08:00:00-07:00"}, "content": {"label": "Crashes"}}]}}',
        {"user": "ana", "rating": 2, "text": "Crashes", "time": "2021-03-04"},
    ),
    "Google Maps (Takeout)": (
        '{"features": [{"properties": {"date": "2021-03-04T10:00Z", "location": {"name": "Cafe"},'
        '"five_star_rating_published": 4, "review_text_published": "Calm"}}]}',
        {"user": "me", "item": "Cafe", "rating": 4, "text": "Calm", "time": "2021-03-04"},
    ),
    "Google Maps (Outscraper)": (
        "name,place_id,rating,reviews,author_title,author_id,review_text,owner_answer,review_rating\n"
        "Cafe,p1,4.3,90,Ana,17,Calm,Thanks,5",
        {"user": "17", "item": "p1", "item_name": "Cafe", "rating": 5, "text": "Calm"},
    ),
    "Google Business Profile": (
        '{"reviews": [{"reviewer": {"displayName": "Ana"}, "starRating": "FOUR", "comment": "Calm",'
        '"createTime": "2021-03-04T10:00:00Z", "name": "accounts/1/locations/2/reviews/3"}]}',
        {"user": "Ana", "item": None, "rating": 4, "text": "Calm", "time": "2021-03-04"},
    ),
    "a CellarTracker cellar": (
        "iWine,Wine,Price,PScore\n7,Syrah,0,91",
        {"user": "me", "item": "7", "price": None, "rating": 91},
    ),
    "typed names": (
        "user_id:token\titem_id:token\trating:float\n1\t7\t4",
        {"user": "1", "item": "7", "rating": 4},
    ),
    "French": (
        "Dégustateur;Bière;Brasserie;Note (sur 20);Note moyenne;Arôme;Commentaire;Prix\n"
        "ana;Blonde;Sud;15,5;12,1;4;Très bonne;3,50 €",
        {
            "user": "ana",
            "item": "Blonde (Sud)",
            "rating": 15.5,
            "aroma": 4,
            "price": 3.5,
            "text": "Très bonne",
        },
    ),
    "German": (
        "Kunde;Produkt;Sterne;Bewertung;Antwort;Datum\nana;Kessel;4;Kocht schnell;Danke;04.03.2021",
        {
            "user": "ana",
            "item": "Kessel",
            "rating": 4,
            "text": "Kocht schnell",
            "time": "2021-03-04",
        },
    ),
    "Spanish": (
        "Usuario,Vino,Puntuación,Comentario,Fecha\nana,Tinto,9,Muy rico,4 de marzo de 2021",
        {"user": "ana", "item": "Tinto", "rating": 9, "text": "Muy rico", "time": "2021-03-04"},
    ),
    "nested JSON": (
        json.dumps(
            [
                {
                    "ratings": {"overall": 4, "service": 5},
                    "title": "Calm",
                    "text": "Quiet rooms",
                    "author": {"id": "A1", "num_reviews": 3},
                    "offering_id": 93,
                }
            ]
        ),
        {
            "user": "A1",
            "item": "93",
            "rating": 4,
            "service": 5,
            "text": "\u2061Calm\n\u2063Quiet rooms",
        },
    ),
    "a sheet with a note": (
        "Name,Beer,Rating /10,Note\nana,Gold,4,Too thin",
        {"user": "ana", "item": "Gold", "rating": 4, "text": "Too thin"},
    ),
    "a survey": (
        "How was your stay?,Overall rating,wifi_rating,sentiment_score,email\n"
        "The room was small but very clean,4 - Good,2,0.7,a@example.org",
        {"rating": 4, "wifi_rating": 2, "text": "The room was small but very clean"},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_are_read_with_no_flags(read_text, name):
    content, expected = EXPORTS[name]
    reviews = read_text(content + "\n")
    row = reviews.table.row(0, named=True)
    row["time"] = str(row.get("time"))[:10]
    assert {key: row.get(key) for key in expected} == expected
    assert set(reviews.schema.aspects) <= set(expected)
    assert reviews.schema.personal == (expected.get("user") == "me")


def test_two_plausible_ratings_stop_training_until_one_is_named(read_text):
    content = "user,rating_a,rating_b\nana,4,3\nbo,2,3\n"
    with pytest.raises(InputError, match=r"'rating_a', 'rating_b'.*rating="):
        read_text(content).for_training()
    assert read_text(content, rating="Rating B").for_training().table["rating"].to_list() == [3, 3]


def test_a_missing_rating_names_the_columns_found(read_text):
    reviews = read_text("Wine,Quantity,Average rating\nSyrah,3,4.1\n")
    assert reviews.schema.scale is None
    with pytest.raises(InputError, match=r"no rating column.*'Quantity'"):
        reviews.for_training()


def test_item_averages_and_restated_ratings_are_told_by_their_values():
    table = generate(300, words=0).table.select("user", "item", stars="rating")
    table = table.with_columns(score=pl.mean("stars").over("item"), rating_x2=pl.col("stars") * 2)
    reviews = read(table)
    assert reviews.schema.sources["rating"] == ("stars",)
    assert reviews.reading.unused == ["score", "rating_x2"]


def test_options_name_columns_loosely_or_by_role(read_text):
    content = (
        "reviewer,brewery_name,review_overall,review_aroma,review_taste,"
        "version,ibu,glass\nana,Sud,4,3,2,2.0,40,tulip\n"
    )
    reviews = read_text(
        content,
        rating="aroma",
        keep=["version", "brewery_name"],
        features=["IBU", "glass"],
        ignore=["user"],
    )
    assert reviews.table.row(0, named=True) == {
        "maker": "Sud",
        "rating": 3,
        "taste": 2,
        "IBU": 40,
        "glass": "tulip",
        "version": "2.0",
        "brewery_name": "Sud",
    }
    assert reviews.schema.features == {"IBU": "number", "glass": "label"}
    assert read_text(content, aspects=["ibu=0:120"]).schema.aspects["ibu"].high == 120
    with pytest.raises(InputError, match=r"no column 'nose'.*text=.*'glass'"):
        read_text(content, text="nose")
    with pytest.raises(InputError, match="cannot be a feature"):
        read_text(content, features=["review_overall"])
    with pytest.raises(OptionError, match="Unknown option 'ratings'"):
        read_text(content, ratings="x")


def test_reviews_pass_through_unless_an_option_changes_them():
    reviews = generate(50)
    assert read(reviews) is reviews
    by_aroma = read(reviews, rating="aroma")
    assert by_aroma.table["rating"].equals(reviews.table["aroma"])
    assert list(by_aroma.schema.aspects) == ["appearance", "palate", "taste"]
    assert by_aroma.schema.synthetic


def test_two_makers_porters_are_two_items(read_text):
    reviews = read_text("Beer,Brewery,Rating\nPorter,Hill,4\nPorter,Vale,2\nPorter,Hill,5\n")
    assert reviews.table["item"].to_list() == ["Porter (Hill)", "Porter (Vale)", "Porter (Hill)"]
    assert reviews.table["item_name"].to_list() == ["Porter"] * 3


@pytest.mark.parametrize(
    "header",
    [
        "Dégustateur,Nom du vin,Note",
        "Catador,Nombre del vino,Puntuación",
        "Taster,Which wine?,How would you rate it? (1-10)",
    ],
)
def test_headers_written_as_phrases(read_text, header):
    assert read_text(f"{header}\nAna,Syrah,8\nBo,Merlot,6\n").table.row(0) == ("Ana", "Syrah", 8)


def test_stars_times_ten_are_not_taken_for_percentages(read_text):
    scale = read_text("rating\n" + "10\n30\n40\n50\n50\n" * 10).schema.scale
    assert (scale.low, scale.high, scale.step) == (10, 50, 10)
