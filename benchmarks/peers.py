"""PathMC Workbench beside pathmc and Bambi, as a Markdown table. `make bench` builds the peers' environment.

python -m benchmarks.peers PEERS_PYTHON [--slow] [--seed N] [CASE ...]
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import tempfile

from benchmarks.cases import CASES


def run(python, library, name, seed):
    # These two pin OpenBLAS to an older processor's kernels on some build machines.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    with tempfile.TemporaryDirectory() as empty:
        if CASES[name].work == "first":
            environment |= {"PYTENSOR_FLAGS": f"base_compiledir={empty}", "NUMBA_CACHE_DIR": empty}
        command = [python, "-m", "benchmarks.contestant", library, name, str(seed)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{library} failed on {name}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def cost(result):
    """Fits are compared per effective draw."""
    return result["seconds"] / result.get("ess", 1)


def described(result):
    mixing = f", ESS {result['ess']:,.0f}" if "ess" in result else ""
    return f"{result['seconds']:.3g} s{mixing}, {result['gigabytes']:.1f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python")
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--slow", action="store_true", help="also the smooth hurdle, which takes Bambi minutes")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_intermixed_args()
    print(f"Seed {options.seed}\n\n| Work | Rows | Ours | Faster peer | Ratio | Target |\n|---|---|---|---|---|---|")
    short = False
    for name in options.cases or [name for name, case in CASES.items() if options.slow or not case.slow]:
        case, ours = CASES[name], run(sys.executable, "ours", name, options.seed)
        libraries = ["pathmc"] * case.pathmc + ["bambi"] * bool(case.bambi)
        peers = {library: run(options.peers_python, library, name, options.seed) for library in libraries}
        best = min(peers, key=lambda library: cost(peers[library]))
        ratio = cost(peers[best]) / cost(ours)
        met = ratio >= case.target and ours.get("ess", 1000) >= 1000 and ours.get("rhat", 1) <= 1.01
        short |= not met
        cells = [case.title, f"{ours['rows']:,}", described(ours), f"{best} {described(peers[best])}", f"{ratio:,.1f}x"]
        print("|", " | ".join(cells), f"| {case.target}x{'' if met else ', missed'} |", flush=True)
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
