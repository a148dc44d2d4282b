import os

from commands import running_node, tocsin_json, wait_for


def test_an_operators_order_comes_out_of_a_node_as_cap(examples, tmp_path):
    town, key = tmp_path / "town", tmp_path / "operator.key"
    tocsin_json("init", examples / "sites.csv", "--out", town)
    config = town / "ridge/plain.yaml"
    config.write_text("keys: keys\nagents: [{use: warnings, cap_dir: cap}]\n")
    env, via = os.environ | {"TOCSIN_PASSPHRASE": "correct horse"}, ("--key", key, "--via", config)
    order = (
        "--number",
        1,
        "--area",
        "Upper Ridge",
        "--at",
        "39,-121",
        "--route",
        "Neal Road",
        *via,
    )

    with running_node(config):
        tocsin_json("mesh", "operator", town, "duty", *via, env=env)
        for count, action in enumerate(("evacuate", "cancel"), start=1):
            tocsin_json("alert", "send", action, *order, env=env)
            wait_for(lambda count=count: len(list(town.glob("ridge/cap/*.xml"))) == count)

    first, second = (
        tocsin_json("alert", "read", path) for path in sorted(town.glob("ridge/cap/*.xml"))
    )
    assert (first["status"], first["msg_type"], second["msg_type"]) == ("Actual", "Alert", "Cancel")
    assert (
        first["infos"][1]["headline"]
        == "Incendio forestal cerca de Upper Ridge. SALGA YA. Tome Neal Road."
    )
