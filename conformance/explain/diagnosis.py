from collections import defaultdict
from ..results import Cause
def diagnose(results, plan, done):
    groups = defaultdict(list)
    for f in results.failures:
        if not f.known:
            f.cause = f.finding.kind
            groups[f.profile, f.cause].append(f)
    for (p, k), fs in groups.items():
        f = min(fs, key=lambda f: sum(f.case.source + f.case.size))
        results.causes.append(Cause(p, k, k, k, len(fs), f"{f.id}: {f.finding.message}"))
