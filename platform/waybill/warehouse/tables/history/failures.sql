-- What `status` shows: each check's last warnings, and whatever stops the present candidate.
select * from control.failures
where
    not is_waived
    and build_id in (
        select max(results.build_id) from control.check_results as results
        group by results.check_name
    )
    and (severity = 'warn' or build_id in (select builds.build_id from control.builds as builds))
