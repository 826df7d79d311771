from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """A video runs only in a player, and a player takes nothing else."""
    return None if bool(ad.media_file) == visit.request.video else "video"
