"""Plays a history on a home, and holds the published tables against the plain-Python model of it."""

import hashlib
import shutil
from collections import Counter
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import zip_longest

import tomlkit

from support.oracle import PublishedFact
from support.oracle_contracts import rounded
from support.oracle_rules import BLANK_MEMBER, DECLARED, Member
from waybill import finance
from waybill.operations import on_call, pipeline
from waybill.operations.copies import back_up
from waybill.trials.synthetic.histories import (
    Answer,
    Backfill,
    BackUp,
    Claim,
    CloseMonth,
    CopyBack,
    Join,
    Night,
    Pause,
    Rerun,
    Restore,
    Resume,
    SignOff,
    Withdraw,
)
from waybill.warehouse.reader import read_published

ROUNDING = Fraction(1, 1000)
"""The model rounds no accrual or variance, and the books round each of a few to four places."""


def play(site, step, oracle=None):
    """An answer, a claim and a close need the model as it is before the step, which knows what is left to do."""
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
        case SignOff() | CloseMonth():
            with site.session(step.now) as writer:
                if isinstance(step, SignOff) or oracle.signed != step.month:
                    finance.signoff(writer, step.month, "controller", despite="Files wait, and rows are quarantined.")
                if isinstance(step, CloseMonth):
                    finance.close(writer, step.month, "director")
        case Claim():
            with site.session(step.now) as writer:
                claims = oracle.to_claim(step)
                for carrier_id in sorted({carrier_id for carrier_id, _ in claims}):
                    finance.claim(writer, carrier_id, "payables")
                    if given_up := [
                        key[1] for key, (*_, is_given_up) in claims.items() if is_given_up and key[0] == carrier_id
                    ]:
                        finance.write_off(writer, carrier_id, given_up, by="controller", reason="too small")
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
        _assert_same(ledger, ((*entry, *sums) for entry, sums in oracle.ledger().items()))
        assert Counter(reader.rows("select path, line, fate from event_fates")) == oracle.fates()
        _assert_parcels_match(reader, oracle)
        _assert_books_match(reader, oracle)
        claims = reader.rows("select carrier_id, shipment_id, status, original_claimed, original_credited from claims")
        _assert_near({row[:3]: row[3:] for row in claims}, oracle.claims())


def _assert_same(found, expected):
    found, expected = Counter(found), Counter(expected)
    assert found == expected, f"Only Waybill has {list(found - expected)}\nOnly the model has {list(expected - found)}"


def _assert_dimension_matches(reader, oracle):
    rows = reader.rows(f"select carrier_key, {', '.join(Member._fields)} from dim_carrier")
    expected = oracle.published_dim() - (set() if oracle.version else {BLANK_MEMBER})
    assert Counter(Member(*row[1:]) for row in rows) == Counter(expected)
    assert [row[0] for row in rows] == [expected_key(Member(*row[1:])) for row in rows]


def _assert_facts_match(reader, oracle):
    declared = (name if name in oracle.settings.columns["events"] else "null" for name in DECLARED)
    rows = reader.rows(
        f"""
        select shipment_id, event_type, event_timestamp, event_date, fact.carrier_id, effective_start, hub_id,
            revenue, carrier_cost, currency, original_revenue, cost_currency, original_carrier_cost,
            {", ".join(declared)}, restated_at
        from fct_shipments as fact left join dim_carrier using (carrier_key)
        """
    )
    _assert_same((PublishedFact(*row) for row in rows), oracle.published_facts())


def _assert_log_matches(reader, oracle):
    logged = reader.rows(
        "select sign, shipment_id, event_type, event_date, carrier_id, cause from shipment_changes where version = ?",
        oracle.version,
    )
    _assert_same(((row[0], row[1:3], *row[3:]) for row in logged), oracle.changes(oracle.version))
    totals = """
        select event_date, carrier_id, sum(sign),
            coalesce(sum(sign * revenue), 0), coalesce(sum(sign * carrier_cost), 0)
        from {} group by all having sum(sign) != 0
    """
    of_facts = Counter(reader.rows(totals.format("(select *, 1 as sign from fct_shipments)")))
    assert Counter(reader.rows(totals.format("shipment_changes"))) == of_facts
    assert Counter(reader.rows("select * from daily_revenue")) == of_facts


def _assert_near(found, expected):
    """Of two sets of amounts by key. A missing key has only zeros."""

    def is_near(one, other):
        return one == other or (None not in (one, other) and abs(Fraction(one) - Fraction(other)) <= ROUNDING)

    pairs = {key: (found.get(key, ()), expected.get(key, ())) for key in {*found, *expected}}
    differing = {
        key: [[amount and float(amount) for amount in amounts] for amounts in pair]
        for key, pair in pairs.items()
        if not all(is_near(*each) for each in zip_longest(*pair, fillvalue=0))
    }
    assert not differing, f"Waybill's and the model's: {differing}"


def _assert_parcels_match(reader, oracle):
    rows = reader.rows(
        "select carrier_id, shipment_id, status, first_event_at, delivered_at, transit_hours, "
        "revenue, carrier_cost, billed, margin from parcels"
    )
    _assert_same(rows, oracle.parcels().table())
    rows = reader.rows(
        "select carrier_id, shipment_id, status, billed, expected, difference, due_to_rate, due_to_zone, due_to_weight "
        "from parcel_audit"
    )
    expected = oracle.parcel_audit()
    _assert_same((row[:3] for row in rows), expected.keys())
    _assert_near({row[:3]: row[3:][: len(expected[row[:3]])] for row in rows}, expected)
    assert [row for row in rows if None not in row and sum(row[6:]) != row[5]] == []


def _assert_books_match(reader, oracle):
    """Whatever the model says, each roll-forward sums exactly, each journal balances, and neither leaves a residue."""
    rows = reader.rows(
        "select period, carrier_id, opening, incurred, invoiced, variance, exchange, closing "
        "from accruals join periods using (period) order by start_date"
    )
    expected = oracle.accruals(reader.value("select max(end_date) from periods") or date.min)
    _assert_near({row[:2]: row[2:] for row in rows}, expected)
    closed_at = Counter()
    for period, carrier_id, opening, incurred, invoiced, variance, exchange, closing in rows:
        assert (opening, opening + incurred - invoiced + variance + exchange) == (closed_at[carrier_id], closing)
        assert closing == 0 or expected[period, carrier_id][-1] != 0
        closed_at[carrier_id] = closing
    _assert_same(
        reader.rows("select event_date, carrier_id, sum(amount) from variances group by all having sum(amount) != 0"),
        reader.rows("select event_date, carrier_id, invoiced - settled from reconciliation where invoiced != settled"),
    )
    assert reader.rows("select period, carrier_id from journal group by all having sum(debit) != sum(credit)") == []
    accrued = reader.rows(
        "select period, carrier_id, sum(credit - debit) from journal where account = 'accrued_freight' group by all"
    )
    credited = {row[:2]: row[2] for row in accrued}
    for period, carrier_id, opening, _, invoiced, _, exchange, closing in rows:
        left = rounded(opening, 2) + credited.get((period, carrier_id), 0) - rounded(invoiced, 2) - rounded(closing, 2)
        assert abs(left) <= (0 if exchange else Decimal("0.03"))
