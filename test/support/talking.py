"""What the tests of running nodes share."""

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter


def publisher(client, kind, topic, subscribers=1):
    made = client.create_publisher(kind, topic, 5000)
    client.wait_until(lambda: made.get_subscription_count() >= subscribers, f"a reader of {topic}")
    client.pause(0.3)  # until the reader has found the writer too
    return made


def diagnosis(client, node, words):
    """Waits until the node's diagnostics hold the words."""
    with client.listening(DiagnosticArray, "/diagnostics") as heard:
        client.wait_until(
            lambda: any(
                s.name == f"/{node}" and words in s.message for m in heard for s in m.status
            ),
            f"'{words}' from {node}",
            30,
        )


def set_parameter(client, node, name, value):
    change = Parameter(name, value=value).to_parameter_msg()
    return client.ask(SetParameters, f"{node}/set_parameters", parameters=[change]).results[0]


def heard_from(client, topic):
    """Waits until a subscription just made has found the topic's publisher."""
    client.wait_until(lambda: client.count_publishers(topic), f"a publisher of {topic}")
    client.pause(1.0)
