"""A generated GeoIP database."""

from mmdb_writer import MMDBWriter
from netaddr import IPSet


def database(site, record, kind="Generated"):
    writer = MMDBWriter(database_type=kind)
    writer.insert_network(IPSet(["11.11.11.0/24"]), record)
    writer.to_db_file(str(site.folder / "geo.mmdb"))
    return {"ADTARGET_GEOIP": str(site.folder / "geo.mmdb")}
