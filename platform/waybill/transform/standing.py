"""The checks' failures that stand now, whichever run found them. A reader's connection to the record serves too."""

from waybill.core.checks import declarations
from waybill.core.settings import Settings
from waybill.transform import checks
from waybill.warehouse import Warehouse

_STANDING = f"""
    with news as (
        select max(run_id) as run_id
        from (
            select run_id from raw.readings
            union all select run_id from raw.withdrawals
            union all select run_id from published.versions
        )
    ),

    builds as (
        select *, lead(run_id) over (partition by check_name order by build_id) as next_run_id
        from (select distinct check_name, build_id, run_id from control.check_results)
    ),

    -- A run with nothing new measures nothing, and so doesn't end a warning.
    last_builds as (
        select coalesce(
            max(build_id) filter (
                list_contains($declared, check_name) and severity = 'warn' and detail is not null
                and run_id >= (from news)
            ),
            max(build_id)
        )
        from control.check_results
        group by check_name
    ),

    -- What was measured of a candidate that never got through the gate went with it.
    last_measures as (
        select check_name, subject, max(build_id) as build_id
        from (select *, {{subject}} as subject from control.check_results)
        inner join builds using (check_name, build_id)
        where subject is not null and (next_run_id is null or exists (
            from control.runs
            where outcome in ('published', 'unchanged') and runs.run_id between builds.run_id and next_run_id - 1
        ))
        group by all
    )

    select {checks.FAILURE_COLUMNS}
    from (select *, {{subject}} as subject from control.failures) as failures
    where if(
        subject is null,
        build_id in (from last_builds),
        exists (from last_measures as last where (last.build_id, last.subject) = (failures.build_id, failures.subject))
        and not exists (from raw.deliveries where delivery_id = failures.delivery_id and is_withdrawn)
        and not exists (from raw.readings where delivery_id = failures.delivery_id and run_id > failures.run_id)
        and (
            not is_waived
            or (select max(run_id) from control.waivers where check_name = failures.check_name) >= (from news)
        )
    )
    order by event_date desc, build_id desc, value desc, carrier_id, detail
""".format(
    subject="case when list_contains($by_date, check_name) then event_date::varchar "
    "when list_contains($by_file, check_name) then delivery_id::varchar end"
)


def lasting() -> dict[str, str]:
    """The monitors whose failures outlast the load that found them, each with what a failure is about."""
    return {name: declared.stands_for for name, declared in declarations().items() if declared.stands_for}


def results(record: Warehouse, settings: Settings) -> list[checks.CheckResult]:
    """With the failures that have just been accepted, so that it can be said by whom."""
    about = lasting()
    by_date, by_file = ([name for name in about if about[name] == each] for each in ("event_date", "delivery_id"))
    rows = record.connection.execute(
        _STANDING, {"declared": list(declarations()), "by_date": by_date, "by_file": by_file}
    ).fetchall()

    def is_allowed_now(name: str, level: str, value: float | None) -> bool:
        return name in about and level == "warn" and (value or 0) < getattr(settings.checks, name).threshold

    return checks.from_rows(row for row in rows if not is_allowed_now(row[0], row[1], row[4]))


def warnings(record: Warehouse, settings: Settings) -> list[checks.CheckResult]:
    """Those that nobody has acknowledged, of the checks that still exist."""
    known = {*declarations(), *record.column("select node from control.builds")}
    found = (each.unwaived for each in results(record, settings) if each.severity == "warn" and each.name in known)
    return [each for each in found if not each.passed]
