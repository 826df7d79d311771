"""Turns the typed cells of Parquet and xlsx into values that the API's parsers take."""

from datetime import date, time
from decimal import Decimal


def plain_value(cell: object) -> object:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        if cell != cell:
            return None
        # Tools such as pandas save a column of ids as floats if one value is missing.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, list):
        return [plain_value(item) for item in cell]
    if isinstance(cell, bytes):
        # Hive and Impala store text without marking it as such. Other bytes are refused later.
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return cell
    return format(cell, "f") if isinstance(cell, Decimal) else cell
