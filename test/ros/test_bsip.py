import signal

from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from bodydyn_ros.msg import Polytope
from bodydyn_ros.srv import Identify, PlayMotion, StartRecording
from support.talking import diagnosis


def refusal(client, kind, service, **fields):
    response = client.ask(kind, f"bsip/{service}", **fields)
    assert not response.success
    return response.message


def test_refusals_say_what_to_do_and_keep_the_recordings(client, start):
    node = start("bsip")
    assert "robot_description" in refusal(client, StartRecording, "start_recording")
    start("simulator")
    start("capacity")
    client.first(Polytope, "capacity/force")
    client.wait_until(
        lambda: client.ask(StartRecording, "bsip/start_recording", name="brief").success, "a start"
    )
    assert "stop_recording" in refusal(client, StartRecording, "start_recording")
    assert "stop_recording" in refusal(client, Identify, "identify")
    client.pause(0.5)
    client.call(Trigger, "bsip/stop_recording")
    assert "Record at least 3 s" in refusal(client, Identify, "identify")

    client.call(StartRecording, "bsip/start_recording", name="good")
    client.call(PlayMotion, "simulator/play_motion", duration=6.0)
    client.call(Trigger, "bsip/stop_recording")
    assert "already recorded" in refusal(client, StartRecording, "start_recording", name="good")
    assert "brief, good" in refusal(client, Identify, "identify", recordings=["other"])
    assert "has the wrench" in refusal(client, Identify, "identify", signals="wrench")
    assert "no link 'claw'" in refusal(client, Identify, "identify", payload_link="claw")

    solving = client.connect(Identify, "bsip/identify").call_async(Identify.Request())
    assert "start_recording" in refusal(client, Trigger, "stop_recording")
    assert not solving.done()
    client.wait_until(solving.done, "the solve")
    assert solving.result().identified.torque_rms < 0.2 * solving.result().prior.torque_rms
    client.first(Polytope, "capacity/force", lambda polytope: polytope.identified)

    client.connect(Identify, "bsip/identify").call_async(Identify.Request())
    client.pause(0.1)
    client.call(Trigger, "bsip/reset")
    assert client.first(String, "identified_description", latched=True).data == ""
    client.first(Polytope, "capacity/force", lambda polytope: not polytope.identified)
    node.send_signal(signal.SIGINT)
    assert node.wait(10) == 0


def test_a_silent_imu_is_named(client, start):
    start("simulator")
    start("imu_chain", imu_topics=["imu/imu_hand", "imu/absent"])
    with client.listening(JointState, "imu_joint_states") as states:
        diagnosis(client, "imu_chain", "Nothing has come on /imu/absent")
    assert not states
