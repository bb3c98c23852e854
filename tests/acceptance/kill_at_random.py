#!/usr/bin/env python3
"""Kills a rank, or Tutti itself, at a random moment, and checks that the run ends and leaves nothing behind.

Needs the tests built (`make test`).
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

PATIENCE_SECONDS = 20


def members_of(session: int) -> dict[int, int]:
    """The parent of each live process in the session."""
    parents = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            state, parent, _, its_session = (entry / "stat").read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            parents[int(entry.name)] = int(parent)
    return parents


def trial(build: Path, kills_engine: bool, chance: random.Random) -> str:
    """Returns what went wrong, if anything."""
    program = [str(build / "tests/world/scenarios"), "forever", str(chance.choice([0, 500, 100000]))]
    if chance.random() < 0.3:
        program = ["sh", "-c", '"$@"; exit $?', "sh", *program]
    ranks = str(chance.choice([2, 5, 16, 48]))
    command = [str(build / "bin/tutti"), "run", "-np", ranks, "--compute", chance.choice(["off", "measured"]), *program]
    engine = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True)
    try:
        while len(members_of(engine.pid)) < 3 and engine.poll() is None:
            time.sleep(0.001)
        time.sleep(chance.choice([0, 0.01, 0.1]) * chance.random())
        if kills_engine:
            os.kill(engine.pid, chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGHUP]))
        else:
            victims = [pid for pid, parent in members_of(engine.pid).items() if engine.pid not in (pid, parent)]
            os.kill(chance.choice(victims), chance.choice([signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM]))
        message = engine.communicate(timeout=PATIENCE_SECONDS)[1].decode()
        if engine.returncode == 0 or not (kills_engine or "tutti: " in message):
            return f"status {engine.returncode} and message {message!r} from {command}"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while members_of(engine.pid) and time.monotonic() < deadline:
            time.sleep(0.01)
        return f"processes left by {command}" if members_of(engine.pid) else ""
    except subprocess.TimeoutExpired:
        return f"a hang in {command}"
    finally:
        for pid in members_of(engine.pid):
            os.kill(pid, signal.SIGKILL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build"))
    parser.add_argument("--ranks-killed", type=int, default=200)
    parser.add_argument("--engines-killed", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    kinds = [False] * options.ranks_killed + [True] * options.engines_killed
    faults = [trial(options.build, kills_engine, chance) for kills_engine in kinds]
    # Tutti's shared memory has no name, so it goes with the last process. This would show it if that changed.
    faults += [f"{path} was left" for path in Path("/dev/shm").glob("*tutti*")]
    for fault in filter(None, faults):
        print(fault)
    print(f"{faults.count('')} of {len(kinds)} runs ended cleanly")
    return 1 if any(faults) else 0


if __name__ == "__main__":
    sys.exit(main())
