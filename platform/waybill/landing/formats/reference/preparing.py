"""Bring a reference file's cells into the plain layout, with one row for each rule, before they are typed."""

import re
from dataclasses import replace

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import literal
from waybill.core.wording import listed
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import NUMBER_MARK, Grid, trimmed_sql
from waybill.landing.formats.headers import Cell, HeaderRefusedError, is_set_aside
from waybill.landing.formats.names import header_key, meaning_of
from waybill.landing.formats.values.amounts import NO_AMOUNT
from waybill.landing.formats.wording import remedy, shown

_WEIGHT = r"(?i)^(?:up to|not over|<=|≤)? *([\d.,]+) *(?:(lb|kg|oz|g)s?\.?)?$"


def prepared(con: duckdb.DuckDBPyConnection, grid: Grid, options: ReadOptions) -> tuple[Grid, ReadOptions]:
    header = grid.header
    if (carrier := options.carrier_by_folder) and "carrier_id" not in header.positions.keys() | options.computed:
        options = options.with_settings({"constants": {"carrier_id": carrier}})
        grid = replace(grid, form=grid.form | {"carrier": f"{shown(carrier)}, after its folder"})
    if options.feed == "prices":
        grid = _without_units(con, _with_zones_down(grid, options) if header.across else grid)
    elif options.feed == "charges":
        grid = _without_percent_signs(grid)
    elif options.feed == "exchange_rates":
        _check_the_direction(grid, options)
        grid = _with_currencies_down(grid, options) if header.across else grid
    if unread := [name for name in header.ignored if not is_set_aside(name, options)]:
        mend = remedy("columns or ignore_columns", options)
        grid.header.warnings.append(f"nothing reads {listed(map(shown, unread))}. {mend}")
    return grid, options


def _amended(grid: Grid, cells: dict[str, str], fault: tuple[str, str] = ("false", "")) -> Grid:
    replaced = [f"coalesce(fault, case when {fault[0]} then {literal(fault[1])} end) as fault"]
    replaced += [f"{sql} as {alias}" for alias, sql in cells.items()]
    return replace(grid, select=f"select * replace ({', '.join(replaced)}) from ({grid.select})")


def _unfolded(grid: Grid, options: ReadOptions, layout: str, **columns: list[str]) -> Grid:
    """Each row becomes as many as each list has expressions. A cell that stands for a blank is NULL in those."""
    header, position = grid.header, grid.header.across[0].position
    blanks = ", ".join(map(literal, (*NO_AMOUNT, "--", "NA", *map(str.upper, options.source.null_values))))
    texts = ((cell.alias, trimmed_sql(cell.alias)) for cell in header.across)
    cleaned = _amended(
        grid, {name: f"case when upper({text}) not in ({blanks}) then {text} end" for name, text in texts}
    )
    lists = "".join(f", unnest([{', '.join(values)}]) as t_{name}" for name, values in columns.items())
    header = replace(
        header,
        positions=header.positions | dict.fromkeys(columns, position),
        cells=[*header.cells, *(Cell(f"t_{name}", position, name) for name in columns)],
    )
    select = f"select *{lists} from ({cleaned.select})"
    return replace(grid, select=select, header=header, form=grid.form | {"layout": layout})


def _with_zones_down(grid: Grid, options: ReadOptions) -> Grid:
    """A zone's prices may end before the others'. A blank above a price is kept, and refuses the file."""
    header = grid.header
    zones = [(zone, cell.alias) for cell in header.across for zone in _zones_named(header.names[cell.position])]
    names, cells = [literal(zone) for zone, _ in zones], [alias for _, alias in zones]
    grid = _unfolded(grid, options, "a grid, with zones across", zone=names, price=cells)
    table = [f"t_{name}" for name in ("zone", "carrier_id", "valid_from", "service") if name in grid.header.positions]
    last_price = f"max(line) filter (t_price is not null) over (partition by {', '.join(table)})"
    return replace(grid, select=f"select * from ({grid.select}) qualify fault is not null or line <= {last_price}")


def _zones_named(name: str) -> list[str]:
    """`Zones 1 & 2` and `Zones 2-4` are several."""
    found = re.fullmatch(r"(?:zones? *)?(\d{1,3}) *(&|and|[-\u2013]) *(\d{1,3})", name, re.IGNORECASE)
    if found and found[2] in "-\u2013":
        return [str(zone) for zone in range(int(found[1]), int(found[3]) + 1)] or [name]
    return [found[1], found[3]] if found else [re.sub(r" *\(.*\)$", "", name) or name]


def _without_units(con: duckdb.DuckDBPyConnection, grid: Grid) -> Grid:
    """Carriers write `2 lbs.` and `up to 5 kg`."""
    cells = [f"t_{name}" for name in ("up_to_weight", "step_weight") if name in grid.header.positions]
    if not cells:
        return grid
    unit = f"lower(regexp_extract(trim(unnest([{', '.join(cells)}])), {literal(_WEIGHT)}, 2))"
    units = con.execute(
        f"select unit, min(line) from (select line, {unit} as unit from ({grid.select})) "
        "where unit != '' group by unit order by 2 limit 2"
    ).fetchall()
    if len(units) > 1:
        first, second = (f"{name} on {grid.unit} {line}" for name, line in units)
        raise FileRefusedError(f"its weights are in {first}, and in {second}. Give all in the unit of the events.")
    return _amended(grid, {cell: f"regexp_replace(trim({cell}), {literal(_WEIGHT)}, '\\1')" for cell in cells})


def _without_percent_signs(grid: Grid) -> Grid:
    if "value" not in grid.header.positions:
        return grid
    is_a_percentage = "regexp_matches(t_kind, '(?i)^ *(percent|pct|%)')" if "kind" in grid.header.positions else "true"
    may_be_a_fraction = f"{is_a_percentage} and regexp_full_match(t_value, '-?0\\.\\d+{NUMBER_MARK}')"
    return _amended(
        grid,
        {"t_value": f"case when {is_a_percentage} then regexp_replace(t_value, '\\pZ*%\\pZ*$', '') else t_value end"},
        (
            may_be_a_fraction if grid.has_percentages else "false",
            "value is below 1, and a workbook keeps 7.25% as 0.0725. Format the cells as numbers, and write 7.25",
        ),
    )


def _check_the_direction(grid: Grid, options: ReadOptions) -> None:
    """`base` is the currency that is priced in some files, and the one that it is priced in in others."""
    header = grid.header
    others = [name for name in header.ignored if meaning_of(name) == "currency" or header_key(name) == "base"]
    others = [name for name in others if not is_set_aside(name, options) and not re.search("(?i)name|desc|symb", name)]
    if others and "to_currency" not in header.positions.keys() | options.computed:
        raise HeaderRefusedError(
            f"its column {shown(others[0])} names a second currency, and the rates could go either way. A rate is the "
            "units of to_currency for one of currency. "
            + remedy("columns.currency and columns.to_currency, or ignore_columns,", options),
            header.names,
        )


def _with_currencies_down(grid: Grid, options: ReadOptions) -> Grid:
    """Each cell is the units for one euro, so that many of a currency are worth the home's cell of the same day."""
    per_euro = {header_key(grid.header.names[cell.position]).upper(): cell.alias for cell in grid.header.across}
    if "JPY" in per_euro:
        wrong_way = "JPY is below 1, where the ECB's file has the units for one euro. Send date, currency and rate"
        grid = _amended(grid, {}, (f"regexp_matches({per_euro['JPY']}, '^ *0?[.,]')", wrong_way))
    per_euro["EUR"] = "'1'"
    if not (own := per_euro.pop(options.currency, None)):
        raise FileRefusedError(
            f"it is laid out as the ECB's file, and has no column for {options.currency}, the currency of the books. "
            "Send a file with the columns date, currency and rate."
        )
    names, cells = list(map(literal, per_euro)), list(per_euro.values())
    layout = "the ECB's, in units for one euro"
    grid = _unfolded(grid, options, layout, currency=names, per=cells, rate=[own] * len(cells))
    has_both = "t_rate is not null and t_per is not null"
    return replace(grid, select=f"select * from ({grid.select}) where fault is not null or ({has_both})")
