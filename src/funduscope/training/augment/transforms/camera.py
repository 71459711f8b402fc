"""Another camera's white balance and tone curve."""

from torch import Tensor

from funduscope.training.augment.draws import normal, uniform


def camera(planes: Tensor, tint: float = 0.12, tone: float = 0.3) -> Tensor:
    """y = 255 gain (x / 255)^gamma. The logs of gain and gamma have a part for each channel and one for all.

    Args:
        planes: The pictures.
        tint: The deviation of a channel's own log gain.
        tone: The largest shared log gamma.

    Example:
        >>> recoloured = camera(planes, tint=0.2)
    """
    gain = (normal(planes, tint, 3) + uniform(planes, -0.35, 0.15)).exp()
    gamma = (normal(planes, 0.08, 3) + uniform(planes, -tone, tone)).exp()
    return (255 * gain * (planes.clamp(min=0) / 255) ** gamma).clamp(max=255)
