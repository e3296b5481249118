import numpy as np
import pytest

from bodydyn import BodydynError
from bodydyn.model import Body
from bodydyn.sim import RobotScene
from bodydyn.sim.arm import IMU_LINKS


@pytest.mark.parametrize("loaded", [False, True])
def test_wrench_and_imus_agree_with_mujoco(loaded):
    mujoco = pytest.importorskip("mujoco")
    scene = RobotScene(3)
    scene.hold_payload(loaded)
    scene.play_motion(8.0)
    unfused = '<mujoco><compiler fusestatic="false"/></mujoco></robot>'
    spec = mujoco.MjSpec.from_string(scene.true_urdf.replace("</robot>", unfused))
    spec.option.gravity = [0, 0, -9.80665]
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    for body, kinds in [
        ("base", ("FORCE", "TORQUE")),
        *((link, ("ACCELEROMETER", "GYRO")) for link in IMU_LINKS),
    ]:
        spec.body(body).add_site(name=body)
        for kind in kinds:
            spec.add_sensor(
                type=getattr(mujoco.mjtSensor, f"mjSENS_{kind}"),
                objtype=mujoco.mjtObj.mjOBJ_SITE,
                objname=body,
            )
    model = spec.compile()
    data, times, sensed = mujoco.MjData(model), np.linspace(0.2, 7.8, 40), []
    for data.qpos, data.qvel, data.qacc in zip(*scene.true_motion(times)):
        mujoco.mj_inverse(model, data)
        sensed.append(data.sensordata.copy())
    ours = np.hstack(
        [scene.true_wrench(times), *(scene.true_imu(link, times) for link in IMU_LINKS)]
    )
    assert np.ptp(ours, axis=0).min() > 0.1
    np.testing.assert_allclose(ours, sensed, atol=1e-5)


def test_the_motion_is_smooth_within_limits_and_ends_at_rest():
    scene = RobotScene(1)
    scene.play_motion(6.0)
    times = np.arange(-0.5, 6.5, 1e-3)
    motion, limits = scene.true_motion(times), Body(scene.urdf).limits
    np.testing.assert_allclose(np.gradient(motion[:2], times, axis=1), motion[1:], atol=0.02)
    assert not motion[1:, [0, -1]].any()
    assert (np.abs(motion[0]) < limits.upper).all()
    assert (np.abs(motion[1]) < limits.velocity).all()
    with pytest.raises(BodydynError, match="come to rest"):
        scene.hold_payload(True)


def test_samples_depend_on_the_seed_and_not_on_how_they_are_read():
    def samples(seed, steps):
        scene = RobotScene(seed)
        scene.play_motion(3.0)
        parts = [scene.advance(1 / steps) for _ in range(steps)]
        return {name: np.vstack([part[name].values for part in parts]) for name in parts[0]}

    whole, in_parts, other = samples(0, 1), samples(0, 64), samples(1, 1)
    for name, values in whole.items():
        np.testing.assert_allclose(in_parts[name], values, atol=1e-12)
        assert not np.allclose(other[name], values)
    assert [len(values) for values in whole.values()] == [500, 200, 100, 250, 100, 120, 80]


def test_every_link_is_a_fifth_off_its_urdf():
    scene = RobotScene(5)
    nominal, true = (Body(text).link_parameters for text in (scene.urdf, scene.true_urdf))
    assert [abs(true[link][0] / nominal[link][0] - 1) for link in nominal] == pytest.approx(
        [0.2] * 8
    )
