"""From recordings and a prior to a consistent model."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import block_diag

from bodydyn.arrays import Array
from bodydyn.bsip import solving
from bodydyn.bsip.factors import FOLDS, Factors, triangular
from bodydyn.bsip.recording import Recording, prepare
from bodydyn.bsip.regressor import Regressor, Rows
from bodydyn.bsip.result import FitError, Identification, Payload
from bodydyn.bsip.unknowns import Unknowns
from bodydyn.errors import InputError, InsufficientDataError, listing, unknown
from bodydyn.model import urdf
from bodydyn.model.body import Body
from bodydyn.signals.filtering import correlation_length

_SIGNALS = {"wrench": ["wrench"], "torque": ["torques"], "both": ["wrench", "torques"]}
LONGEST_LAG = 0.03  # s, beyond which its first-order model fails


def identify(
    body: Body,
    recordings: Sequence[Recording],
    *,
    baseline: Recording | None = None,
    payload_link: str | None = None,
    signals: str | None = None,
    cutoff: float = 4.0,
) -> Identification:
    """Fit a body on a fixed base.

    With `payload_link`, that link may carry a load in `recordings` that it lacks in `baseline`,
    which makes it the last link by default. `signals` is "wrench", "torque" or "both", by
    default all that every recording has. `cutoff` is in Hz.
    """
    if not recordings:
        raise InsufficientDataError("There is no recording to fit; record some motion first.")
    if not 0.5 <= cutoff <= 100:
        raise InputError(f"cutoff must be from 0.5 to 100 Hz, not {cutoff}.")
    everything = [*recordings, *([baseline] if baseline else [])]
    used = _choose_signals(everything, signals)
    unknowns = Unknowns(body, used, payload_link or (body.last_link if baseline else None))
    regressor = Regressor(unknowns, cutoff)
    trials = [prepare(recording, used, len(body.joints), cutoff) for recording in everything]

    def stretches() -> Iterator[tuple[int, Rows]]:
        for i, trial in enumerate(trials):
            yield from regressor.stretches(trial, i < len(recordings), FOLDS)

    factors = Factors(unknowns, stretches())
    weight = solving.choose_weight(unknowns, factors)
    whole = triangular(*factors.folds)
    x = solving.consistent(unknowns, whole, weight)
    refits = [solving.consistent(unknowns, factors.without(f), weight) for f in range(FOLDS)]

    # Residuals are correlated in time, so they count for fewer than their number.
    residuals = np.vstack([rows.misfit - rows.columns @ refits[f] for f, rows in stretches()])
    residuals /= np.repeat(factors.scatter, factors.sizes)
    independent = residuals.size / correlation_length(residuals)
    covariance = solving.uncertainty(
        unknowns, whole, weight, independent, float(np.mean(residuals**2))
    )

    zeroed = np.zeros(unknowns.count)
    if unknowns.wrench:
        plate_zero = slice(unknowns.offsets.start, unknowns.offsets.start + 6)
        zeroed[plate_zero] = np.linalg.lstsq(whole[:, plate_zero], whole[:, -1], rcond=None)[0]
    prior_error = _fit_error(unknowns, factors.mean_squares([zeroed] * FOLDS))
    held_out_error = _fit_error(unknowns, factors.mean_squares(refits))

    notes = _warnings(unknowns, x, prior_error, held_out_error)
    if baseline:
        _check_order(
            unknowns, solving.ridge(whole, solving.stiffness(unknowns, weight)), covariance
        )
    return _result(unknowns, x, covariance, baseline is None, prior_error, held_out_error, notes)


def _choose_signals(recordings: list[Recording], choice: str | None) -> list[str]:
    present = [s for s in _SIGNALS["both"] if all(getattr(r, s) for r in recordings)]
    if choice is not None and choice not in _SIGNALS:
        raise unknown("choice of signals", choice, _SIGNALS)
    wanted = _SIGNALS[choice] if choice else present
    if not wanted or not set(wanted) <= set(present):
        absent = [s for s in wanted or _SIGNALS["both"] if s not in present]
        raise InsufficientDataError(
            f"Not every recording has the {' or the '.join(absent)}. Record again with the base "
            "wrench or every joint's effort coming in."
        )
    return wanted


def _fit_error(unknowns: Unknowns, mean_squares: Array) -> FitError:
    force, moment = np.sqrt(mean_squares[:2]) if unknowns.wrench else (np.nan, np.nan)
    torque = np.sqrt(mean_squares[2 * unknowns.wrench :].mean()) if unknowns.torques else np.nan
    return FitError(float(force), float(moment), float(torque))


def _check_order(unknowns: Unknowns, unconstrained: Array, covariance: Array) -> None:
    """The consistent fit would show a negative payload as none."""
    to_mass, block = unknowns.segments[-1].scale[0], unknowns.of_payload
    mass = to_mass @ unconstrained[block]
    if mass < -3 * np.sqrt(to_mass @ covariance[block, block] @ to_mass):
        raise InputError(
            f"The body is {-mass:.2f} kg lighter than in the baseline. Give the recording "
            "without the payload as the baseline."
        )


def _warnings(unknowns: Unknowns, x: Array, prior: FitError, held_out: FitError) -> list[str]:
    notes = []
    if unknowns.repaired:
        notes.append(
            f"The URDF's inertia of {listing(unknowns.repaired)} is impossible or nearly so, "
            "and was widened for the prior."
        )
    if unknowns.wrench and abs(x[unknowns.lag][0]) > LONGEST_LAG:
        notes.append(
            f"The wrench and the motion are about {1e3 * x[unknowns.lag][0]:.0f} ms apart, too far "
            "to correct. Check their stamps."
        )
    if worse := [
        name.removesuffix("_rms")
        for name, error in vars(held_out).items()
        if error > 1.1 * getattr(prior, name)
    ]:
        notes.append(
            f"The result predicts the {listing(worse)} worse than the URDF does. Record richer "
            "motion, and check units, signs and poses."
        )
    masses = [
        (s.link, 1 + s.scale[0] @ x[10 * i : 10 * i + 10] / s.prior[0])
        for i, s in enumerate(unknowns.links)
    ]
    if far := [link for link, ratio in masses if not 0.2 < ratio < 5]:
        notes.append(
            f"The mass of {listing(far)} changed more than fivefold. Check units, signs and poses."
        )
    return notes


def _result(
    unknowns: Unknowns,
    x: Array,
    covariance: Array,
    merged: bool,
    prior_error: FitError,
    held_out_error: FitError,
    notes: list[str],
) -> Identification:
    segments, block = unknowns.segments, unknowns.with_prior
    links = list(dict.fromkeys(segment.link for segment in segments))
    belongs = [[segment.link == link for segment in segments] for link in links]
    to_segments = block_diag(*(segment.scale for segment in segments))
    to_links = np.kron(belongs, np.eye(10))
    of_segments = np.concatenate([segment.prior for segment in segments]) + to_segments @ x[block]
    spread = to_segments @ covariance[block, block] @ to_segments.T
    parameters, link_spread = (
        (to_links @ of_segments).reshape(-1, 10),
        to_links @ spread @ to_links.T,
    )
    prior_variance = solving.PRIOR_SIGMA**2 * np.sum((to_links @ to_segments) ** 2, axis=1)

    payload = None
    if len(segments) > len(unknowns.links):
        link = segments[-1].link
        first = 10 * links.index(link)
        found = parameters[first // 10] if merged else of_segments[-10:]
        sigma = np.sqrt(link_spread[first, first] if merged else spread[-10, -10])
        payload = Payload(link, merged, float(found[0]), float(sigma), found[1:4] / found[0])

    viscous, coulomb = np.maximum(x[unknowns.viscous], 0), np.maximum(x[unknowns.coulomb], 0)
    friction = dict(zip(unknowns.body.joints, zip(viscous, coulomb)))
    return Identification(
        urdf=urdf.rewritten(unknowns.body.urdf, dict(zip(links, parameters)), friction),
        links=links,
        parameters=parameters,
        covariance=link_spread,
        data_share=np.clip(1 - np.diag(link_spread) / prior_variance, 0, 1).reshape(-1, 10),
        viscous=viscous,
        coulomb=coulomb,
        torque_offset=x[unknowns.offsets][6 * unknowns.wrench :],
        wrench_lag=float(x[unknowns.lag][0]) if unknowns.wrench else np.nan,
        prior_error=prior_error,
        held_out_error=held_out_error,
        payload=payload,
        warnings=notes,
    )
