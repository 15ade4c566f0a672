"""Running chunks in this process: gathering the evidence, judging it, and counting the verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ...backends.caller import NotInstalled, WillNotLoad
from ...backends.declaration import DEFAULT_ENVIRONMENT
from ...backends.provenance import LoadedCode, Side, refuse_same_code
from ...reference.errors import InputError
from ..judge.finding import Verdict
from ..plan.chunks import Chunk, Comparison
from ..plan.peers import Peer
from ..plan.planning import Plan
from ..results.records import BackendRecord, Counts, Failure, ProfileRecord, Stopped
from .adapter_errors import AdapterFailed, AdapterWatch
from .evidence import FATAL, Evidence, batches, gather
from .excuses import Excuses
from .executor import Executor
from .verdicts import Unsupported, refuses_channels, verdict_on

# A profile is given up when new crashes and hangs have cost so many seconds, in a row or in all.
LONGEST_FATAL_STREAK, MOST_FATAL_SECONDS = 20.0, 90.0


class ChunkResult(Struct, frozen=True):
    """What one chunk found. If it `stopped`, only its first `reached` cases were judged."""

    backend: BackendRecord
    profile: ProfileRecord | None = None
    failures: list[Failure] = []
    reached: int = 0
    used_scale: bool = False
    stopped: Stopped = ""
    # Why the run as a whole is no verdict, if so.
    error: str = ""


class _Losses:
    """The time that one profile's new crashes and hangs have cost."""

    def __init__(self) -> None:
        self.calls_in_a_row = 0
        self.in_a_row = self.in_all = 0.0

    def add(self, seconds: float) -> None:
        self.calls_in_a_row += 1
        self.in_a_row += seconds
        self.in_all += seconds

    def end_streak(self) -> None:
        self.calls_in_a_row, self.in_a_row = 0, 0.0

    @property
    def are_too_great(self) -> bool:
        is_long_streak = self.calls_in_a_row > 1 and self.in_a_row > LONGEST_FATAL_STREAK
        return is_long_streak or self.in_all > MOST_FATAL_SECONDS


class _Tally:
    """One chunk's verdicts so far. Passing cases are only counted, so they cost no memory."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk, self.passed, self.reached = chunk, 0, 0
        self.unsupported = Counter(chunk.unsupported)
        self.variants: Counter[str] = Counter()
        self.failures: list[Failure] = []

    def record(self, code: dict[str, str]) -> ProfileRecord:
        chunk, known = self.chunk, sum(bool(each.known) for each in self.failures)
        counts = Counts(self.passed, len(self.failures) - known, known, self.unsupported.total())
        return ProfileRecord(
            *(chunk.profile.name, chunk.backend.name, chunk.profile.like, chunk.profile.spec),
            families={chunk.family: counts},
            variants=dict(self.variants),
            counts=counts,
            unsupported=dict(self.unsupported),
            code=code,
            call=chunk.profile.call or "",
        )


class ChunkRunner:
    """Runs a plan's chunks through one executor, and remembers which profiles it has given up."""

    def __init__(self, plan: Plan, executor: Executor, stop_at_first: bool = False) -> None:
        self.plan, self.executor, self._stop_at_first = plan, executor, stop_at_first
        self._unloadable: dict[str, BackendRecord] = {}
        self._losses: dict[str, _Losses] = {}
        self._adapters: dict[str, AdapterWatch] = defaultdict(AdapterWatch)

    def run(self, chunk: Chunk) -> ChunkResult:
        """On Ctrl-C, the result holds the cases that had been judged."""
        name = chunk.profile.name
        if name not in self._unloadable:
            try:
                return self._run(chunk)
            except (NotInstalled, WillNotLoad) as error:
                self._unloadable[name] = self._unloadable_record(chunk, error)
        return ChunkResult(self._unloadable[name])

    def _unloadable_record(self, chunk: Chunk, error: InputError) -> BackendRecord:
        name = chunk.backend.name
        is_optional = not any(each.named and each.backend.name == name for each in self.plan.targets)
        if is_optional and isinstance(error, NotInstalled) and error.backend == name:
            return BackendRecord(name, "not-installed", message=str(error))
        return BackendRecord(name, "will-not-load", message=str(error))

    def _run(self, planned: Chunk) -> ChunkResult:
        losses = self._losses.setdefault(planned.profile.name, _Losses())
        backend = BackendRecord(planned.backend.name, "ran")
        if losses.are_too_great or self._adapters[planned.profile.name].has_failed:
            return ChunkResult(backend, stopped="gave-up")
        self.executor.turn_to(planned.backend)
        loaded, error = self._load(planned), ""
        chosen = (
            planned.if_scale if planned.if_scale and self._takes_scale(planned.if_scale, loaded) else planned
        )
        chunk = chosen.for_version(loaded.version)
        backend = replace(backend, version=loaded.version, python=loaded.python, tested=chunk.backend.tested)
        tally = _Tally(chunk)
        peer_files: dict[str, str] = {}
        try:
            peer_files = self._peer_files(chunk, loaded)
            stopped = self._judge_cases(chunk, tally, losses, loaded)
            if not stopped:  # a function may import more as it is called
                loaded = self._load(chunk)
                peer_files = self._peer_files(chunk, loaded)
        except KeyboardInterrupt:
            stopped = "interrupted"
        except (NotInstalled, WillNotLoad):
            raise
        except AdapterFailed as failure:
            stopped, error = "gave-up", str(failure)
            tally.failures = [
                each for each in tally.failures if each.known or each.finding.kind != "exception"
            ]
        except InputError as refusal:
            stopped, error = "first-failure", str(refusal)
        record = tally.record(loaded.files | peer_files)
        return ChunkResult(
            backend, record, tally.failures, tally.reached, chosen is not planned, stopped, error
        )

    def _load(self, chunk: Chunk) -> LoadedCode:
        return self.executor.load(chunk.backend, chunk.profile, _first_environment(chunk))

    def _other_sides(self, chunk: Chunk) -> Iterator[tuple[Peer, Side]]:
        """Load each peer that is not the backend itself."""
        for peer in (check.peer for check in chunk.comparisons):
            if peer and peer.profile and not peer.is_same_backend:
                name = peer.environment_for(_first_environment(chunk), chunk.backend)
                theirs = self.executor.load(peer.backend, peer.profile, name, as_peer=True)
                yield peer, Side(peer.profile, peer.backend.environments[name], theirs)

    def _peer_files(self, chunk: Chunk, loaded: LoadedCode) -> dict[str, str]:
        """Return the digests of the peers' files. Raise if a peer runs the very code that is under test."""
        ours = Side(chunk.profile, chunk.backend.environments[_first_environment(chunk)], loaded)
        files: dict[str, str] = {}
        for peer, theirs in self._other_sides(chunk):
            refuse_same_code(ours, theirs, "peer")
            files |= {f"{peer.label}: {name}": digest for name, digest in theirs.code.files.items()}
        return files

    def _takes_scale(self, chunk: Chunk, loaded: LoadedCode) -> bool:
        """Whether the function has a `scale` parameter, and every peer can be given factors too."""
        if "scale" not in loaded.parameters:
            return False
        for peer, theirs in self._other_sides(chunk):
            if not any(table.scale for table in theirs.profile.supports):
                return False
            if peer.must_answer and "scale" not in theirs.code.parameters:
                return False
        return True

    def _evidence(self, chunk: Chunk) -> Iterator[Evidence]:
        for cases in batches(chunk.cases):
            inputs = [self.executor.input_for(chunk.profile, case) for case in cases]
            yield from gather(self.executor, chunk.backend, chunk.profile, chunk.comparisons, cases, inputs)
            del inputs  # or two large inputs would be held at once

    def _judge_cases(self, chunk: Chunk, tally: _Tally, losses: _Losses, loaded: LoadedCode) -> Stopped:
        excuses = Excuses(self.plan.entries[chunk.backend.name], chunk, loaded.version, self.executor)
        adapter = self._adapters[chunk.profile.name]
        for evidence in self._evidence(chunk):
            new = []
            for check in chunk.comparisons:
                if (failure := _count(chunk, check, evidence, tally, excuses)) and not failure.known:
                    new.append(failure)
            if new or not adapter.has_answered:
                adapter.see(chunk, evidence.own, is_new_failure=bool(new))
            tally.reached += 1
            if new and evidence.own.outcome.kind in FATAL:
                losses.add(evidence.seconds_lost)
                if losses.are_too_great:
                    return "gave-up"
            elif losses.calls_in_a_row:
                losses.end_streak()
            # Whether every call is refused cannot be known from the first.
            if new and self._stop_at_first and (tally.passed or new[0].finding.kind != "not-implemented"):
                return "first-failure"
            del evidence
        return ""


def _first_environment(chunk: Chunk) -> str:
    return chunk.cases[0].environment if chunk.cases else DEFAULT_ENVIRONMENT


def _count(
    chunk: Chunk, check: Comparison, evidence: Evidence, tally: _Tally, excuses: Excuses
) -> Failure | None:
    """Add one check's verdict on one case to the tally, and return it if it is a failure."""
    case, _, outcome = evidence.own
    if not check.applies_to(case):
        return None
    verdict: Verdict | Unsupported
    if chunk.may_decline and outcome.kind == "not-implemented":
        verdict = Unsupported("it raises NotImplementedError")
    elif chunk.backend.is_builtin and (outcome.kind, outcome.origin) == ("not-implemented", "adapter"):
        verdict = Unsupported("the library cannot be asked for such a call")
    elif chunk.may_refuse_channels and refuses_channels(chunk, evidence.own):
        verdict = Unsupported(f"it raises {outcome.exception} on so many channels")
    else:
        verdict = verdict_on(chunk.profile, check, evidence)
    if isinstance(verdict, Unsupported):
        tally.unsupported[verdict.reason] += 1
        return None
    if verdict.finding is None:
        tally.passed += 1
        if verdict.variant:
            tally.variants[verdict.variant] += 1
        return None
    failure = excuses.failure(check, evidence, verdict.finding)
    tally.failures.append(failure)
    return failure
