"""Plants one-letter errors in a dataset's labels, and counts those that `crnn audit` ranks high.

python scripts/bench_audit.py ../shared/data/fraktur/val --model runs/fraktur
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from string import ascii_lowercase

from crnn.data.dataset import read_dataset
from crnn.files import tsv_field


def with_a_slip(text: str, rng: random.Random) -> str:
    """One letter replaced, left out or added."""
    place = rng.choice([index for index, symbol in enumerate(text) if symbol.isalpha()])
    other = rng.choice(ascii_lowercase.replace(text[place], ""))
    return text[:place] + rng.choice([other, "", text[place] + other]) + text[place + 1 :]


def audit(dataset: str, model: str, labels: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        planted = Path(folder) / "planted.tsv"
        rows = (f"{tsv_field(name)}\t{text}\n" for name, text in labels.items())
        planted.write_text("".join(rows), encoding="utf-8")
        options = ["--json", "--model", model, "--corrections", str(planted)]
        command = [sys.executable, "-m", "crnn", "audit", dataset, *options]
        output = subprocess.check_output(command, stderr=subprocess.DEVNULL)
    return [row["id"] for row in json.loads(output)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--model", required=True)
    parser.add_argument("--errors", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    dataset = read_dataset(args.dataset)
    candidates = [sample for sample in dataset if any(map(str.isalpha, sample.text))]
    tenth = len(dataset) // 10
    print(f"| Seed | Planted | In the first {tenth} of {len(dataset)} |\n|---|---|---|")
    for seed in range(args.seeds):
        rng = random.Random(seed)
        labels = {s.id: with_a_slip(s.text, rng) for s in rng.sample(candidates, args.errors)}
        found = labels.keys() & audit(args.dataset, args.model, labels)[:tenth]
        print(f"| {seed} | {len(labels)} | {len(found)} |", flush=True)


if __name__ == "__main__":
    main()
