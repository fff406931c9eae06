"""Reads what the checks found."""

_LATEST = "from check_results qualify run_id = max(run_id) over (partition by check_name)"


def failures(site):
    """For each check whose last result failed: its dates, carriers and details."""
    found = {}
    for name, *failure in site.rows(
        f"select check_name, event_date, carrier_id, detail from ({_LATEST}) where not passed order by all"
    ):
        found.setdefault(name, []).append(tuple(failure))
    return found


def measured(site, check):
    return [value for (value,) in site.rows(f"select value from ({_LATEST}) where check_name = ? order by all", check)]
