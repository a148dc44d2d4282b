import pytest
from commands import tocsin, tocsin_json
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from msgspec.structs import replace

from tocsin.agents.warning.agent import Warner
from tocsin.agents.warning.issuer import Issuer
from tocsin.agents.warning.reading import read_alerts
from tocsin.agents.warning.wording import Wording
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Heard, Level, Verdict
from tocsin.runtime.messages.hazards import Witness
from tocsin.runtime.messages.public import Action, Order, PublicWarning
from tocsin.runtime.settings import Plugin

HERE = Place(39.0, -121.0)
ORDER = replace(
    Order.of(Action.EVACUATE, Hazard.WILDFIRE, HERE, 2000, "Upper Ridge"), route="Neal Road"
)
WALL_S = 1_800_000_000


def issuer(delegated=False, exercise=False):
    return Issuer("node-1", "Ridge", Wording(), exercise, delegated)


def fire(level=Level.CONFIRMED, east_m=0):
    return [Verdict(Hazard.WILDFIRE, level, (1, 2), HERE.moved(east_m, 0), "")]


def heard(order=ORDER, role="operator", version=1):
    return Heard(order, 9, "operator", role, HERE, 1, version, 0)


def parsed(warning, folder):
    (folder / "a.xml").write_bytes(warning.cap)
    return read_alerts(folder / "a.xml")[0]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(Action),
    st.sampled_from(Hazard),
    st.text(max_size=100),
    st.text(max_size=300),
    st.booleans(),
)
def test_every_text_fits_and_keeps_its_instruction(action, hazard, area, route, exercise):
    wording, order = Wording(), Order(action, hazard, (0, 0), 1, area, route)
    assert len(wording.languages) == 6
    for language in wording.languages:
        text = wording.render(order, language, exercise)
        assert len(text.short) <= 90 and len(text.long) <= 360
        assert text.reviewed == (text.english is None) == (language == "en-US")
    assert (
        action is not Action.EVACUATE
        or "LEAVE NOW." in wording.render(order, exercise=exercise).short
    )


def test_an_agencys_wording_replaces_ours_and_is_checked_when_loaded(tmp_path):
    file = tmp_path / "t.yaml"
    approved = "languages: {es: {events: {wildfire: Fuego},"
    approved += " evacuate: {short: '%s', long: '{event}: {area}'}}}"
    file.write_text(approved % "Evacuar {area}")
    text = Wording(file).render(replace(ORDER, route=""), "es-US")
    assert (text.short, text.reviewed) == ("Evacuar Upper Ridge", True)
    assert not Wording(file).render(ORDER, "es-US").reviewed  # The directions are still ours.
    for short, complaint in (
        ("{zone}", "is not known"),
        ("x" * 85 + "{area}", "no room"),
        ("x" * 95, "no room"),
    ):
        file.write_text(approved % short)
        with pytest.raises(InputError, match=complaint):
            Wording(file)


def test_the_public_is_warned_only_by_an_operator_or_by_delegation():
    def statuses(issuer, verdicts):
        return [warning.status for warning in issuer.from_verdicts(verdicts, 0, WALL_S)]

    assert statuses(issuer(), fire()) == ["Draft"]
    assert statuses(issuer(delegated=True), fire()) == ["Actual"]
    assert statuses(issuer(delegated=True), fire(Level.SUSPECTED)) == []
    assert statuses(issuer(delegated=True, exercise=True), fire()) == ["Exercise"]
    assert issuer().from_order(heard(), 0, WALL_S).status == "Actual"
    assert issuer(delegated=True).from_order(heard(role="node"), 0, WALL_S) is None


def story():
    one = issuer(delegated=True)
    steps = [(0, fire()), (60, fire(east_m=900)), (700, fire(east_m=900)), (800, fire(Level.STALE))]
    warnings = [
        w for at_s, verdicts in steps for w in one.from_verdicts(verdicts, at_s, WALL_S + at_s)
    ]
    cancel = replace(ORDER, action=Action.CANCEL, area="<b>&\x00 {route}")
    warnings += [one.from_order(heard(cancel), 900, WALL_S + 900)]
    assert one.from_order(heard(cancel), 950, WALL_S) is None
    assert one.from_verdicts(fire(), 2000, WALL_S) == []
    return warnings


def test_updates_and_a_cancel_name_what_they_replace(tmp_path):
    alerts = [parsed(warning, tmp_path) for warning in story()]
    assert [(a.msg_type, len(a.references), len(a.infos)) for a in alerts] == [
        ("Alert", 0, 6),
        ("Update", 1, 6),
        ("Cancel", 2, 6),
    ]
    assert alerts[0].identifier in alerts[2].references[0]
    assert alerts[2].infos[0].headline == "The warning for <b>& {route} has ended."
    assert (
        "not reviewed" in alerts[0].infos[1].description
        and "Leave now" in alerts[0].infos[1].description
    )


def test_what_is_written_is_valid_cap(data):
    schema = etree.XMLSchema(file=data / "evac/alerts/CAP-v1.2.xsd")
    for warning in story():
        schema.assertValid(etree.fromstring(warning.cap))


def test_every_real_alert_is_read(data):
    alerts = {path.name: read_alerts(path)[0] for path in (data / "evac/alerts/cap").iterdir()}
    assert len(alerts) == 12
    assert [name for name, alert in alerts.items() if not alert.infos] == [
        "ipaws-5e6dd9de023f1930ef6548d9.xml"
    ]
    assert all(info.event for alert in alerts.values() for info in alert.infos)
    shown = tocsin_json("alert", "read", data / "evac/alerts/cap/canada.cap")
    assert {info["language"] for info in shown["infos"]} == {"en-CA", "fr-CA"}


@pytest.mark.parametrize("entity", ['"text"', 'SYSTEM "other.txt"'])
def test_entities_are_refused(tmp_path, entity):
    alert = (
        '<alert xmlns="urn:oasis:names:tc:emergency:cap:1.2"><identifier>&e;</identifier></alert>'
    )
    (tmp_path / "a.xml").write_text(f"<!DOCTYPE alert [<!ENTITY e {entity}>]>{alert}")
    result = tocsin("alert", "read", tmp_path / "a.xml")
    assert (result.returncode, "entities" in result.stderr) == (2, True)


def test_a_simulated_node_warns_once_as_an_exercise_even_across_a_reboot(testbed, tmp_path):
    bed = testbed(Plugin.of(Warner, delegated=True, cap_dir=tmp_path), nodes=2)
    bed.run(minutes=30)
    for probe in bed:
        probe.air |= {"pm25": 600, "co": 6}
    bed.run(minutes=20)
    bed[0].power_off()
    bed[0].power_on()
    bed.run(minutes=15)

    assert [warning.status for warning in bed[0].messages(PublicWarning)] == ["Exercise"]
    assert [read_alerts(path)[0].status for path in tmp_path.iterdir()] == ["Exercise"] * 2


def test_a_fire_far_from_the_node_is_named_after_its_witness_and_not_the_nodes_area():
    def area(east_m):
        verdict = replace(*fire(east_m=east_m), seen_by=(Witness("mill", HERE.moved(east_m, 0)),))
        ridge = Issuer("node-1", "Ridge", Wording(), False, True, here=HERE)
        return ridge.from_verdicts([verdict], 0, WALL_S)[0].order.area

    assert (area(2000), area(9000)) == ("Ridge", "mill")


def test_a_lone_buoy_drafts_a_get_ready_and_a_second_witness_orders_people_out():
    def surge(level, now_s):
        verdict = Verdict(Hazard.SURGE, level, (1,), HERE, "")
        return coast.from_verdicts([verdict], now_s, WALL_S + now_s)

    coast = issuer(delegated=True)
    (ready,) = surge(Level.SUSPECTED, 0)
    (leave,) = surge(Level.CONFIRMED, 60)
    assert (ready.status, ready.order.action) == ("Draft", Action.PREPARE)
    assert (leave.status, leave.order.action) == ("Actual", Action.EVACUATE)
    assert ready.identifier.encode() not in leave.cap
    assert not surge(Level.SUSPECTED, 120)
