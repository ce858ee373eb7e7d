"""Mutates the project's text cases, and compares results and validity before and after graft.

The mutants run in a worker process, which is replaced when onnxruntime crashes or hangs on one.
"""

import argparse
import itertools
import multiprocessing
import re
import resource
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import onnx
from cases import RUNNER, case_files, read_cases
from graphs import operators_of, with_only_output
from mutations import mutate
from trial import GRAFT_SECONDS, Finding, Trial, commands_for

# Findings that are known and not mended, as they were written.
OPEN = Path(__file__).parent / "open"
# Below this share of mutants that are valid and run, the mutator itself is broken.
LEAST_COMPARED = 0.3
MOST_ALIKE = 3
LARGEST_CASE_BYTES = 1 << 16
WORKER_BYTES = 1 << 30
INPUT_SECONDS = 3


class Subject(NamedTuple):
    name: str
    origin: str
    model: onnx.ModelProto
    command: list[str]


class Mutants:
    """Each round has one mutant of every case."""

    def __init__(self, arguments):
        cases, _ = read_cases(arguments.runner, case_files())
        self.seed = arguments.seed
        self.cases = [
            case
            for case in cases
            if arguments.match in case.label and case.before.ByteSize() <= LARGEST_CASE_BYTES
        ]
        if not self.cases:
            sys.exit("there are no cases to mutate")
        Random(self.seed).shuffle(self.cases)

    def __len__(self):
        return len(self.cases)

    def subjects(self, index):
        round_number, position = divmod(index, len(self.cases))
        case = self.cases[position]
        name = re.sub(r"\W", "_", case.before.graph.name) + f"_{self.seed}_{round_number}"
        random = Random(name)
        model = mutate(case.before, random)
        commands = commands_for(model, random) if model else []
        return [Subject(name, case.label, model, command) for command in commands]


class Replays:
    """Text models whose command stands after "# run:"."""

    def __init__(self, arguments):
        self.files, self.graft = arguments.replay, arguments.graft

    def __len__(self):
        return len(self.files)

    def subjects(self, index):
        path = self.files[index]
        command = re.findall(r"^# run: (.*)", path.read_text(), re.MULTILINE)[0].split()
        binary = subprocess.check_output([self.graft, "convert", path, "-", "--quiet"])
        return [Subject(path.stem, str(path), onnx.ModelProto.FromString(binary), command)]


def shrink(subject, finding, graft, folder):
    """Keeps only the first output that shows the same kind of finding alone."""
    outputs = subject.model.graph.output
    for value in outputs if len(outputs) > 1 else []:
        trial = Trial(with_only_output(subject.model, value.name), graft, folder)
        smaller = trial.check(subject.command) if trial.runs else None
        if smaller and smaller.kind == finding.kind:
            return subject._replace(model=trial.model), smaller
    return subject, finding


def examine(subjects, graft, folder, pipe):
    trial = Trial(subjects[0].model, graft, folder) if subjects else None
    if not trial or not trial.runs:
        return
    pipe.send(("compared", None))
    for subject in subjects:
        pipe.send(("checking", subject))
        finding = trial.check(subject.command)
        if finding:  # The other commands would mostly repeat it.
            pipe.send(("found", (subject, finding)))
            pipe.send(("found", shrink(subject, finding, graft, folder)))
            return


def work(source, first, graft, folder, pipe):
    """Announces each step before it takes it, so that a crash can be put down to one."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + WORKER_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for index in itertools.count(first):
        pipe.send(("next", index))
        if not pipe.poll(10 * GRAFT_SECONDS):  # The search is gone.
            return
        pipe.recv()
        try:
            examine(source.subjects(index), graft, folder, pipe)
        except Exception:
            pipe.send(("error", traceback.format_exc()))


class Search:
    def __init__(self, source, arguments):
        self.source, self.graft, self.folder = source, arguments.graft, arguments.findings
        self.count = arguments.count or (sys.maxsize if arguments.minutes else len(source))
        self.deadline = time.monotonic() + 60 * (arguments.minutes or float("inf"))
        self.tried = self.compared = self.lost = self.errors = 0
        self.kinds, self.alike = Counter(), Counter()
        self.still_open = set()

    def has_more(self):
        return self.tried < self.count and time.monotonic() < self.deadline

    def run(self):
        context = multiprocessing.get_context("fork")
        with tempfile.TemporaryDirectory() as scratch:
            while self.has_more():
                ours, theirs = context.Pipe()
                arguments = (self.source, self.tried, self.graft, Path(scratch), theirs)
                worker = context.Process(target=work, args=arguments, daemon=True)
                worker.start()
                theirs.close()
                self.follow(ours)
                worker.kill()
                worker.join()

    def follow(self, pipe):
        """Returns when the search is over, or the worker is dead or silent."""
        checking = found = None
        while pipe.poll(2 * GRAFT_SECONDS if checking else INPUT_SECONDS):
            try:
                step, detail = pipe.recv()
            except EOFError:
                break
            if step == "next":
                if found:
                    self.record(*found)
                checking = found = None
                if not self.has_more():
                    return
                self.tried += 1
                pipe.send(True)
            elif step == "compared":
                self.compared += 1
            elif step == "checking":
                checking = detail
            elif step == "error":
                self.errors += 1
                print(f"ERROR in the mutator, on mutant {self.tried}: {detail}", flush=True)
            else:
                found = detail
        if found:
            self.record(*found)
        elif checking:
            self.record(checking, Finding("runtime-dies", "the output crashes or hangs its judge"))
        else:
            self.lost += 1

    def record(self, subject, finding):
        listed = OPEN / finding.kind / f"{subject.name}.onnxtxt"
        if listed.exists() and f"# Found: {finding.message}\n" in listed.read_text():
            self.still_open.add(listed.resolve())
            print(f"OPEN {listed}", flush=True)
            return
        self.kinds[finding.kind] += 1
        if finding.kind in ("wrong-values", "wrong-shape", "disputed", "runtime-dies"):
            look = frozenset(operators_of(subject.model) - {"If", "Identity", "Constant"})
        else:
            look = re.sub(r"'[^']*'|\S*[\d_]\S*", "", finding.message)
        key = (finding.kind, subject.command[0], look)
        self.alike[key] += 1
        if self.alike[key] > MOST_ALIKE:
            return
        path = self.write(subject, finding)
        print(f"FAIL {path}: {' '.join(subject.command)}: {finding.message[:240]}", flush=True)

    def write(self, subject, finding):
        stem = self.folder / finding.kind / subject.name
        stem.parent.mkdir(parents=True, exist_ok=True)
        binary, text = stem.with_suffix(".onnx"), stem.with_suffix(".onnxtxt")
        binary.write_bytes(subject.model.SerializeToString())
        if finding.feed and all(isinstance(x, np.ndarray) for x in finding.feed.values()):
            np.savez(stem.with_suffix(".inputs0.npz"), **finding.feed)
        if subprocess.run([self.graft, "convert", binary, text, "--quiet"]).returncode != 0:
            return binary
        binary.unlink()
        notes = (
            f"From {subject.origin}",
            f"Found: {finding.message}",
            f"run: {' '.join(subject.command)}",
        )
        text.write_text("".join(f"# {note}\n" for note in notes) + text.read_text())
        return text


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, help="mutants to try (default: one of each case)")
    parser.add_argument("--minutes", type=float, help="how long to try mutants")
    parser.add_argument("--match", default="", help="only cases whose file or name holds this")
    parser.add_argument("--graft", default="bazel-bin/cli/graft")
    parser.add_argument("--runner", default=RUNNER, help="reads the files of cases")
    parser.add_argument(
        "--findings", type=Path, default=Path("findings"), help="the folder for them"
    )
    parser.add_argument("--replay", nargs="+", type=Path, help="check these findings again")
    arguments = parser.parse_args()
    search = Search((Replays if arguments.replay else Mutants)(arguments), arguments)
    search.run()

    not_run = search.tried - search.compared
    allowed = 0 if arguments.replay else int((1 - LEAST_COMPARED) * search.tried)
    kinds = "".join(f", {count} {kind}" for kind, count in search.kinds.most_common())
    print(
        f"{search.compared} of {search.tried} mutants compared: {search.kinds.total()} findings{kinds}"
    )
    print(
        f"{not_run} were invalid or did not run, of which {search.lost} crashed or hung their "
        f"judge; at most {allowed} may not run"
    )
    listed = {path.resolve() for path in OPEN.glob("*/*.onnxtxt")}
    mended = (listed - search.still_open) & {path.resolve() for path in arguments.replay or []}
    for path in sorted(mended):
        print(f"FAIL {path}: it is listed as open, but that finding is gone")
    return int(bool(search.kinds or mended) or search.errors > 0 or not_run > allowed)


if __name__ == "__main__":
    sys.exit(main())
