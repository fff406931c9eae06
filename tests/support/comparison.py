"""Plays a history on a home, and holds the published tables against the plain-Python model of it."""

import hashlib
import shutil
from collections import Counter

import tomlkit

from support.oracle import PublishedFact
from support.oracle_rules import BLANK_MEMBER, Member
from waybill import finance
from waybill.operations import on_call, pipeline
from waybill.operations.copies import back_up
from waybill.trials.synthetic.histories import (
    Answer,
    Backfill,
    BackUp,
    CloseMonth,
    CopyBack,
    Join,
    Night,
    Pause,
    Rerun,
    Restore,
    Resume,
    Withdraw,
)
from waybill.warehouse.reader import read_published


def play(site, step, oracle=None):
    """A step that writes settings needs the model as it is before the step, which knows what there is to answer."""
    backup = site.root.with_name(f"{site.root.name}-backup")
    match step:
        case Night():
            for file in step.files:
                site.deliver(file.path, file.rows)
            site.run(step.now)
        case Rerun():
            site.run(step.now)
        case Backfill():
            site.backfill(step.now, step.first, step.last)
        case Withdraw():
            site.withdraw(step.now, step.path)
        case Restore():
            site.restore(step.now, step.path)
        case Pause():
            site.pause(step.now)
        case Resume():
            site.resume(step.now)
        case CloseMonth():
            with site.session(step.now) as writer:
                finance.signoff(writer, step.month, "controller", despite="Files wait, and rows are quarantined.")
                finance.close(writer, step.month, "director")
        case Answer(by_hand=False):
            with site.session(step.now) as writer:
                for doubt, name in oracle.replies(step):
                    on_call.answer(writer, _question_id(site, doubt, name), name)
                pipeline.load(writer, land=False)
        case Answer() | Join():
            site.configure(tomlkit.dumps(oracle.written_after(step)))
            site.run(step.now)
        case BackUp():
            shutil.rmtree(backup, ignore_errors=True)
            back_up(site.home, backup, now=step.now)
        case CopyBack():
            shutil.copytree(backup, site.root, dirs_exist_ok=True)
            site.run(step.now)


def _question_id(site, doubt, answer):
    asked = site.rows(
        "select question_id, text from questions "
        "where status = 'open' and kind = ? and list_contains(paths, ?) and list_contains(answers, ?)",
        *(doubt.kind, doubt.delivery.file.path, answer),
    )
    fitting = [question_id for question_id, text in asked if all(name in text for name in doubt.subjects)]
    return (fitting or [question_id for question_id, _ in asked])[0]


def expected_key(member):
    if member.carrier_id is None:
        return 0
    text = f"{member.effective_start:%Y-%m-%d %H:%M:%S.%f}{member.carrier_id}"
    return int(hashlib.md5(text.encode()).hexdigest()[:13], 16)


def assert_matches(site, oracle):
    with read_published(site.home) as reader:
        asked = reader.rows("select kind, unnest(paths) from questions where status = 'open'")
        assert set(asked) == oracle.questions()
        assert sorted(reader.rows("select path, status from deliveries")) == sorted(oracle.deliveries())
        assert reader.value("select count(*) from versions") == oracle.version
        _assert_dimension_matches(reader, oracle)
        _assert_facts_match(reader, oracle)
        _assert_log_matches(reader, oracle)
        assert set(reader.rows("select path, line from quarantine")) == oracle.quarantined()
        ledger = reader.rows("select period, event_date, carrier_id, is_adjustment, revenue, carrier_cost from ledger")
        assert Counter(ledger) == Counter((*entry, *sums) for entry, sums in oracle.ledger().items())
        assert Counter(reader.rows("select path, line, fate from event_fates")) == oracle.fates()


def _assert_dimension_matches(reader, oracle):
    rows = reader.rows(f"select carrier_key, {', '.join(Member._fields)} from dim_carrier")
    expected = oracle.published_dim() - (set() if oracle.version else {BLANK_MEMBER})
    assert Counter(Member(*row[1:]) for row in rows) == Counter(expected)
    assert [row[0] for row in rows] == [expected_key(Member(*row[1:])) for row in rows]


def _assert_facts_match(reader, oracle):
    rows = reader.rows(
        """
        select shipment_id, event_type, event_timestamp, event_date, fact.carrier_id, effective_start, hub_id,
            revenue, carrier_cost, weight_kg, restated_at
        from fct_shipments as fact left join dim_carrier using (carrier_key)
        """
    )
    assert Counter(PublishedFact(*row) for row in rows) == oracle.published_facts()


def _assert_log_matches(reader, oracle):
    logged = reader.rows(
        "select sign, shipment_id, event_type, event_date, carrier_id, cause from shipment_changes where version = ?",
        oracle.version,
    )
    assert Counter((row[0], row[1:3], *row[3:]) for row in logged) == oracle.changes(oracle.version)
    totals = """
        select event_date, carrier_id, sum(sign),
            coalesce(sum(sign * revenue), 0), coalesce(sum(sign * carrier_cost), 0)
        from {} group by all having sum(sign) != 0
    """
    of_facts = Counter(reader.rows(totals.format("(select *, 1 as sign from fct_shipments)")))
    assert Counter(reader.rows(totals.format("shipment_changes"))) == of_facts
    assert Counter(reader.rows("select * from daily_revenue")) == of_facts
