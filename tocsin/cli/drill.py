"""`tocsin drill`."""

from pathlib import Path
from typing import Any

import click

from tocsin.cli.node import read_config
from tocsin.cli.orders import key_option, unlock
from tocsin.cli.shell import FILE, BadInput, Number, example, json_option, print_json, say

LINGER_S = 8.0  # After the acknowledgement, for results that are still on their way.
NO_ANSWER = "No node reported. Give one a `pager`, `webhook` or `siren` agent, or wait longer."


@click.command(epilog=example("tocsin drill --siren --key ann.key --via town/school/node.yaml"))
@key_option
@click.option(
    "--via", type=FILE, metavar="NODE.yaml", required=True, help="A running node on this computer."
)
@click.option("--public", is_flag=True, help="Also send a test text on the public channel.")
@click.option("--siren", is_flag=True, help="Also sound every siren, briefly.")
@click.option(
    "--wait-s", type=Number(1, 900), default=300, show_default=True, help="For an acknowledgement."
)
@json_option
def drill(
    key_file: Path, via: Path, public: bool, siren: bool, wait_s: float, as_json: bool
) -> None:
    """Page the volunteers as an exercise, and wait until one acknowledges.

    The exit status is 1 if nobody does, or if any step fails.
    """
    import time

    from tocsin.agents.paging.drills import new_drill
    from tocsin.agents.status import read_status
    from tocsin.comms.inbox import hand_over
    from tocsin.runtime.host import is_claimed

    state_dir = read_config(via)[1]
    if not is_claimed(state_dir):  # Or the drill would wake people whenever it next starts.
        raise BadInput(f"{via}: this node is not running; start it with `tocsin node`")
    command, number = new_drill(public, siren, time.time())
    hand_over(state_dir, unlock(key_file).sign(command, number))
    if not as_json:
        say(f"EXERCISE: drill {number} is on its way. Volunteers reply ACK.", bold=True)

    began_s, steps = time.monotonic(), dict[tuple[str, str], dict[str, Any]]()
    answer: dict[str, Any] = {}
    while (after_s := time.monotonic() - began_s) < wait_s:
        for result in read_status(state_dir)["drill_results"]:
            which = result["node"], result["step"]
            if result["drill"] != number or steps.get(which, {}).get("worked") == result["worked"]:
                continue
            steps[which] = result | {"after_s": round(after_s, 1)}
            if result["step"] == "acknowledgement" and not answer:
                answer, wait_s = steps[which], min(wait_s, after_s + LINGER_S * (public or siren))
            if not as_json:
                _print(steps[which])
        time.sleep(0.25)

    asked = {"public text": public, "siren": siren}
    missing = [step for step in asked if asked[step] and step not in {step for _, step in steps}]
    passed = bool(answer) and not missing and all(step["worked"] for step in steps.values())
    by = answer and (answer["detail"] or answer["node"])
    if as_json:
        outcome = {"drill": number, "passed": passed, "acknowledged_by": by or None}
        print_json(outcome | {"steps": list(steps.values()), "missing": missing})
    else:
        notes = [f"{by} acknowledged." if by else "Nobody acknowledged." if steps else NO_ANSWER]
        notes += [f"No node reported a {step}." for step in missing]
        say(f"{'Passed' if passed else 'FAILED'}. {' '.join(notes)}", bold=True)
    raise SystemExit(0 if passed else 1)


def _print(step: dict[str, Any]) -> None:
    outcome = f"{step['step']}{'' if step['worked'] else ' FAILED'}"
    line = f"{step['after_s']:6.0f} s  {step['node']}: {outcome}"
    say(line + f" ({step['detail']})" * bool(step["detail"]), fg=None if step["worked"] else "red")
