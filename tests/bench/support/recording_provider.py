"""A node provider for Ray's autoscaler that notes the time of each launch and starts nothing."""

import os
import time
from pathlib import Path
from typing import Any

from ray.autoscaler._private.fake_multi_node.node_provider import FakeMultiNodeProvider


class RecordingProvider(FakeMultiNodeProvider):  # type: ignore[misc]
    def create_node_with_resources_and_labels(self, node_config: Any, tags: dict[str, str], *_: Any) -> None:
        now = time.time()
        node_type = tags["ray-user-node-type"]
        Path(os.environ["LAUNCHES"], node_type).write_text(f"{now}\n")
        with self.lock:
            self._nodes[node_type] = {"tags": {**tags, "ray-node-status": "up-to-date"}}
