"""Writes Google Merchant feeds. A product is a dict of its attributes."""

from xml.sax.saxutils import escape

GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'
BID = "--set=adMoney=0.20"


def product(name, **more):
    return {
        "id": name,
        "title": f"Oak {name}",
        "link": f"https://shop.example/{name}",
        "product_type": "Furniture",
        "price": "99.00 EUR",
        "availability": "in_stock",
    } | more


def _elements(attributes):
    return "".join(f"<g:{name}>{escape(text)}</g:{name}>" for name, text in attributes.items())


def rss(products):
    items = "".join(f"<item>{_elements(one)}</item>\n" for one in products)
    return f'<?xml version="1.0"?>\n<rss {GOOGLE}><channel>\n{items}</channel></rss>\n'


def atom(products):
    entries = "".join(f"<entry>{_elements(one)}</entry>\n" for one in products)
    return f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}>\n{entries}</feed>\n'


def tsv(products):
    names = list(dict.fromkeys(name for one in [product(""), *products] for name in one))
    rows = [names, *([one.get(name, "") for name in names] for one in products)]
    return "".join("\t".join(row) + "\n" for row in rows)


def sync(site, content, *flags, **options):
    """Velo's feed, given as text or as a list of products and ids."""
    if isinstance(content, list):
        content = rss([product(one) if isinstance(one, str) else one for one in content])
    file = site.file("feed", content)
    return site.cli("import", "ads", file, "--sync", "--comp=Velo", BID, *flags, **options)


def paused(site):
    rows = site.cli.rows("ADVERT")
    return {key for key, row in rows.items() if row.get("adProperty:status") == "paused"}
