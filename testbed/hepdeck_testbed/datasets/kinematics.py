"""Four-momenta, as arrays whose rows are E, px, py and pz."""

import numpy as np

from hepdeck_testbed.datasets.tree import Array

type Mass = Array | float


def moving(random: np.random.Generator, mass: Mass, pt: Array, rapidity: Array) -> Array:
    """Return four-momenta that have a random azimuth."""
    phi, transverse_mass = random.uniform(-np.pi, np.pi, len(pt)), np.hypot(mass, pt)
    along = transverse_mass * np.cosh(rapidity), transverse_mass * np.sinh(rapidity)
    return np.array([along[0], pt * np.cos(phi), pt * np.sin(phi), along[1]])


def mass_of(momentum: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(0, momentum[0] ** 2 - (momentum[1:] ** 2).sum(axis=0))))


def pt_eta_phi(momentum: Array) -> tuple[Array, Array, Array]:
    _, x, y, z = momentum
    return np.hypot(x, y), np.arcsinh(z / np.hypot(x, y)), np.arctan2(y, x)


def decay(random: np.random.Generator, parent: Array, first: Mass, second: Mass) -> tuple[Array, Array]:
    """The products, of masses `first` and `second`, of an isotropic decay."""
    mass = mass_of(parent)
    energy = (mass**2 + first**2 - second**2) / (2 * mass)
    direction = random.normal(size=parent[1:].shape)
    at_rest = direction / np.linalg.norm(direction, axis=0) * np.sqrt(energy**2 - first**2)
    boosted_energy = (energy * parent[0] + (at_rest * parent[1:]).sum(axis=0)) / mass
    product = np.vstack([boosted_energy, at_rest + parent[1:] * (energy + boosted_energy) / (parent[0] + mass)])
    return product, parent - product
