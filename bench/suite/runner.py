"""Gives each job to each of its contenders, and compares their answers."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .inputs import Inputs, UnusableInput, load
from .records import OURS, Job, Measurement, Outcome, Task
from .timing import CONTENDERS
from .verdicts import agree
from .worker import Worker

WITHOUT_QUERIES = "dimension", "volume", "spectrum", "scales", "clouds", "overlap", "imbalance"


@dataclass
class Runner:
    inputs: Inputs
    devices: list[str]
    threads: int
    pythons: list[Path]
    program: Path
    peers: re.Pattern[str]
    time_limit: int
    workers: dict[str, Worker] = field(default_factory=dict)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()

    def measure(self, task: Task) -> Measurement:
        if CONTENDERS[task.contender].external and not self.program.exists():
            return Measurement(task.contender, task.device, f"absent: no {self.program}")
        if task.contender not in self.workers:
            self.workers[task.contender] = Worker(task.contender, self.pythons, self.threads)
        return self.workers[task.contender].measure(task)

    def peak(self, device: str) -> float:
        """The device's rate in a large matrix product, in FLOP/s."""
        product = self.measure(Task("product", "product", device, self.threads))
        if product.value is None:
            raise RuntimeError(f"a matrix product on {device} {product.problem}")
        return product.value / min(product.runs)

    def devices_for(self, job: Job) -> list[str]:
        return [device for device in self.devices if job.when != "gpu" or device != "cpu"]

    def run(self, job: Job) -> Outcome:
        alone = job.kind in WITHOUT_QUERIES or (job.kind == "neighbours" and not job.batch)
        try:
            train, test = self.inputs.files(job.input)
            arrays = [load(train)] if alone else [load(train), load(test)]
        except UnusableInput as error:
            return Outcome(job, str(error))
        size = sum(array.nbytes for array in arrays)
        outcome = Outcome(job, "", len(arrays[0]), arrays[0].shape[1], len(arrays[-1]), size)

        for device in self.devices_for(job):
            for name in (OURS, *filter(self.peers.search, job.peers)):
                if device.partition(":")[0] not in CONTENDERS[name].devices:
                    continue
                first = job.first_peer_seconds if name in job.peers[:1] else None
                task = Task(
                    name,
                    job.kind,
                    device,
                    self.threads,
                    str(train),
                    "" if alone else str(test),
                    job.k,
                    job.batch,
                    job.repeats,
                    first or job.peer_seconds,
                    0 if job.when == "named" else job.patience * self.time_limit,
                    str(self.program),
                )
                outcome.measurements.append(self.measure(task))
        check_answers(outcome)
        return outcome


def check_answers(outcome: Outcome) -> None:
    """Sets each measurement's `agrees`, and drops its rows."""
    job = outcome.job
    timed = [measurement for measurement in outcome.measurements if not measurement.problem]
    for measurement in timed:
        if measurement.contender != OURS:
            standard = outcome.timed(OURS, measurement.device)
        elif job.known:
            standard = Measurement("known", "", value=job.known[0], std_error=job.known[1])
        else:
            standard = outcome.timed(OURS) if measurement.device != "cpu" else None
        if standard:
            precise = CONTENDERS[measurement.contender].precise
            measurement.agrees = agree(job.kind, standard, measurement, precise)
    for measurement in timed:
        measurement.rows = []
