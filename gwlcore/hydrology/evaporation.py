"""Potential evaporation."""

from __future__ import annotations

import numpy as np

from gwlcore.study.timeline import Timeline


def potential_evaporation(temperature: np.ndarray, latitude: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Millimetres per step from temperature and the sun's radiation above the air (Oudin et al. 2005)."""
    declination = 0.409 * np.sin(2 * np.pi * timeline.phase - 1.39)
    angle = np.radians(latitude)[:, None]
    sunset = np.arccos(np.clip(-np.tan(angle) * np.tan(declination), -1, 1))
    height = sunset * np.sin(angle) * np.sin(declination) + np.cos(angle) * np.cos(declination) * np.sin(
        sunset
    )
    return (37.6 * height / 2.45 * timeline.days * np.maximum(temperature + 5, 0) / 100).astype(np.float32)
