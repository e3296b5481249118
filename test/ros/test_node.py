import time

from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import Float64

from bodydyn.ros.node import InputSettings, LabNode


def test_catching_up_waits_for_what_is_queued(client):
    node, heard = LabNode("slow", InputSettings), []

    def slowly(message):
        time.sleep(0.01)
        heard.append(message.data)

    stream = node.listen(Float64, "numbers", slowly, threaded=True)
    numbers = node.create_publisher(Float64, "numbers", 100)
    client.wait_until(numbers.get_subscription_count, "the subscription")
    for number in range(50):
        numbers.publish(Float64(data=float(number)))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    executor.spin_until_future_complete(executor.create_task(node.catch_up, stream), 20)
    count = len(heard)
    executor.shutdown()
    node.destroy_node()
    assert count == 50
