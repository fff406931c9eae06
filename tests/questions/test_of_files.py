"""The questions that one file raises by itself, before and after their answers. One home takes them all."""

from decimal import Decimal

from formats.files import interchange
from waybill.operations import on_call, pipeline

EVENTS = "shipment_id,event_type,event_timestamp,carrier_id"
COSTS = "invoice_id,carrier_id,shipment_id,event_date,charge_code,amount"
AT = "2026-11-02 10:00"
SETTINGS = """
[sources."costs/heading"]
columns = { shipment_id = "SENDUNG", event_date = "DATUM", amount = "FRACHT" }
constants.carrier_id = "HEADING"
"""
LAST_IS_THE_TYPE = f"carrier_id,event_timestamp,revenue,shipment_id,event_type\nAGAIN,{AT},10.00,A1,delivered\n"
TEST_INVOICE = ["210", "B3**T1**PP**20261102*99900****TEST", "LX*1", "N9*CN*T1A**20261102", "L1*1***99900****400"]


def scans(carrier, *amounts, more=""):
    rows = (f"{carrier}{number},delivered,{AT},{carrier},{amount}" for number, amount in enumerate(amounts))
    return "\n".join([f"{EVENTS},revenue{more}", *rows])


FIRST_NIGHT = {
    "events/cut/1.csv": scans("CUT", "125.50", "125.50", "1"),
    "events/again/1.csv": f"{LAST_IS_THE_TYPE}AGAIN,{AT},10.00,A2,deliv",
    "events/habit/1.csv": scans("HABIT", "1") + "\n",
    "events/habit/2.csv": scans("UNLIKE", "2"),
    "events/never/1.csv": scans("NEVER", "3"),
    "events/blank/1.csv": f"{EVENTS},revenue\nB1,picked_up,2026-11-02 01:00,BLANK,10.00\nB1,delivered,{AT},BLANK,N/A\n",
    "events/orders/1.csv": f"{EVENTS},shipping_charged,label_cost\nO1,shipped,{AT},ORDERS,10.00,8.00\n",
    "events/marks/1.csv": scans("MARKS", "5,no", "7,yes", more=",is_deleted") + "\n",
    "events/zones/1.csv": scans("ZONES", "4,Asia/Tokyo", more=",tz") + "\n",
    "invoices/1.csv": f"{COSTS}\nW,W,W1,2026-11-02,FRT,8.00\n",
    "costs/yen/1.csv": f"{COSTS},billing_currency_code\nY,YEN,Y1,2026-11-02,FRT,1500.00,JPY\n",
    "costs/total/1.csv": f"{COSTS}\nT,SUMS,T1,2026-11-02,FRT,8.00\nT,SUMS,T2,2026-11-02,FRT,9.00\n"
    "T,SUMS,,2026-11-02,INVOICE TOTAL,17.00\n",
    "costs/wrong/1.csv": f"{COSTS}\nV,WRONG,V1,2026-11-02,FRT,8.00\nV,WRONG,,2026-11-02,TOTAL,17.00\n",
    "costs/test/1.edi": interchange(TEST_INVOICE, usage="T"),
    "costs/heading/1.csv": "103;Export zone 1;EUR; 31,40\n103;Diesel surcharge 5 %;EUR; 1,57\n"
    "104;DATUM;SENDUNG;FRACHT\n104;20261101;44000011; 15,20\n104;20261102;44000022; 16,20\n",
}
ANSWERS = {
    ("cut_file", "cut"): "whole",
    ("cut_file", "habit"): "whole",
    ("ignored_column", "marks"): "read",
    ("ignored_column", "zones"): "ignore",
    ("test_file", "costs/test"): "true",
    ("amounts_in_heading", "costs/heading"): "add",
}


def open_questions(home):
    rows = home.rows("select kind, source, question_id, text from questions where status = 'open'")
    return {(kind, source): (question_id, text) for kind, source, question_id, text in rows}


def sums(home):
    revenue = home.rows("select carrier_id, sum(revenue) from fct_shipments group by all")
    return dict(revenue), dict(home.rows("select carrier_id, sum(amount) from invoice_lines group by all"))


def test_each_file_loads_rightly_or_waits_until_it_is_answered(home, caplog):
    home.configure(SETTINGS)
    for path, content in FIRST_NIGHT.items():
        home.deliver(path, content)
    home.run("2026-11-03")

    asked = open_questions(home)
    assert asked.keys() == {*ANSWERS, ("cut_file", "again")}
    assert 'events/cut/1.csv, line 4 ends with "1"' in asked["cut_file", "cut"][1]
    assert "At stake: 1.57" in asked["amounts_in_heading", "costs/heading"][1]
    assert sums(home) == ({"HABIT": 1, "NEVER": 3, "BLANK": 10, "ORDERS": None}, {"SUMS": 17, "YEN": None})
    assert home.rows("select revenue from fct_shipments where shipment_id = 'B1' order by 1") == [(10,), (None,)]
    assert '"shipping_charged", "label_cost"' in caplog.text and "inbox/invoices/ is not read" in caplog.text
    refused = home.rows("select path from deliveries where status = 'refused' order by 1")
    assert refused == [("costs/wrong/1.csv",)]
    assert home.rows("select currency, original_amount from invoice_lines where amount is null") == [("JPY", 1500)]

    home.deliver("events/again/1.csv", f"{LAST_IS_THE_TYPE}AGAIN,{AT},10.00,A2,delivered\n")
    home.deliver("events/never/2.csv", scans("NEVERMORE", "6"))
    with home.session("2026-11-04") as writer:
        for key, answer in ANSWERS.items():
            on_call.answer(writer, asked[key][0], answer)
        pipeline.load(writer)

    assert open_questions(home) == {}
    revenue, billed = sums(home)
    assert revenue == {
        **{"HABIT": 1, "NEVER": 3, "BLANK": 10, "ORDERS": None, "NEVERMORE": 6},
        **{"CUT": 252, "AGAIN": 20, "UNLIKE": 2, "MARKS": 5, "ZONES": 4},
    }
    assert billed == {"SUMS": 17, "YEN": None, "TEST": 999, "HEADING": Decimal("32.97")}
