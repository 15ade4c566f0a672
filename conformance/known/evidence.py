"""What a known failure is matched against."""

from typing import NamedTuple

from ...backends.declaration import Profile
from ..cases.case import Case
from ..judge.finding import Finding
from ..judge.policies import Policy
from ..judge.sample import Array


class FailedCall(NamedTuple):
    """A failure with its arrays. `output` is None if the call gave none, and bfloat16 is held as float32."""

    profile: Profile
    case: Case
    finding: Finding
    source: Array
    output: Array | None
    check: str = ""
    # If true, the finding is a difference from a peer, which only an entry that names the check excuses.
    has_peer: bool = False
    # The check's policy.
    policy: Policy = Policy("derived")
    # In the case's layout.
    peer_output: Array | None = None
    # Any other array that came back: that of the call's repeat, or of a call that broke a rule.
    other_output: Array | None = None


def default_policy(has_peer: bool) -> Policy:
    """Return the policy of a check that names none."""
    return Policy("exact" if has_peer else "derived")
