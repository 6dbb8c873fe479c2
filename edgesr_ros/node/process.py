"""Runs a node as a process: it prepares, spins, and stops cleanly at a signal in any phase."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from importlib.util import find_spec
from threading import Event, Thread
from typing import Any

from edgesr_ros.errors import InputError
from edgesr_ros.node.transport import use_transport_profile
from edgesr_ros.signals import when_stopped

STOP_POLL_PERIOD = 0.1  # seconds between checks for a stop signal


def require_ros() -> None:
    if not find_spec("rclpy"):
        raise InputError(
            "rclpy is missing; source your ROS 2 installation, or try the node without one in "
            "the .venv that `make test` builds."
        )


def spin(create_node: Callable[[], Any], arguments: list[str]) -> None:
    """Runs a node until a signal ends the process.

    It calls the node's `prepare`, which may be slow but must not use ROS, and then its `start`.
    """
    import rclpy

    use_transport_profile()
    stop = Event()
    with when_stopped(stop.set):
        try:
            node = _create(create_node, arguments)
            try:
                _prepare(node, stop)
                if not stop.is_set():
                    node.start()
                    _spin_until_stopped(node, stop)
            finally:
                node.destroy_node()  # or DDS leaves its shared memory behind
        finally:
            rclpy.try_shutdown()
        os._exit(0)  # a thread may still be compiling, and nothing can interrupt that


def _create(create_node: Callable[[], Any], arguments: list[str]) -> Any:
    import rclpy
    from rclpy.exceptions import ParameterException
    from rclpy.signals import SignalHandlerOptions

    cure = "Correct the ROS arguments or the parameter file"
    try:
        # rclpy's own handlers would end the context while the worker is still publishing.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{cure}: {error}") from error
    try:
        return create_node()
    except (ParameterException, UnicodeError) as error:
        raise InputError(f"{cure}: {error}") from error


def _prepare(node: Any, stop: Event) -> None:
    """Uses another thread, as Python handles no signal while the main one is in the compiler."""
    preparation = ThreadPoolExecutor(1).submit(node.prepare)
    while not stop.is_set():
        if wait([preparation], STOP_POLL_PERIOD).done:
            preparation.result()
            return


def _spin_until_stopped(node: Any, stop: Event) -> None:
    """Like `rclpy.spin`, but service callbacks run on another thread.

    A parameter change can take seconds, and must not block the images. MultiThreadedExecutor would
    allow that too, but it passes every message to its thread pool, which adds latency and CPU load.
    """
    from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
    from rclpy.executors import SingleThreadedExecutor, TimeoutException

    services = MutuallyExclusiveCallbackGroup()
    for service in node.services:
        service.callback_group = services
        services.add_entity(service)
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def answer(task: Any) -> None:
        task()
        if error := task.exception():
            node.get_logger().error(f"A malformed request got no answer: {error!r}")

    while not stop.is_set():
        try:
            task, entity, _ = executor.wait_for_ready_callbacks(timeout_sec=STOP_POLL_PERIOD)
        except TimeoutException:
            continue
        if entity is not None and services.has_entity(entity):
            Thread(target=answer, args=[task], daemon=True).start()
        else:
            task()
            task.result()  # raises what the callback raised
