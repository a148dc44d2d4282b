from frost import Frost, FrostWatch


def test_frost_at_one_end_is_heard_at_the_other(testbed):
    bed = testbed(FrostWatch, nodes=5, spacing_m=700)
    bed[0].air["temperature"] = -4

    bed.run(minutes=10)

    assert [frost.name for frost in bed[4].heard(Frost)] == ["node-0"]
