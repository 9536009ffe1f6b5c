"""The EC2 emulator, quick enough to list thousands of instances every few seconds."""

import ec2_wire
from fake_ec2 import Call, FakeEc2, Instance, Table
from http_server import Reply


class LargeEc2(FakeEc2):
    def __init__(self) -> None:
        self.written: dict[tuple[str, str], str] = {}
        self.listed: list[Instance] = []  # for the later pages of a list
        super().__init__()

    def item(self, instance: Instance) -> str:
        key = instance.id, instance.state
        if key not in self.written:
            shape = ec2_wire.operation("DescribeInstances").output_shape.members["Reservations"]
            self.written[key] = ec2_wire.write_value(shape, [{"Instances": [instance.described()]}])
        return self.written[key]

    def matching(self, request: Table) -> list[Instance]:
        filters = {each["Name"]: each["Values"] for each in request["Filters"]}
        with self.lock:
            found = [self.instances[name] for name in filters.pop("instance-id", self.instances)]
        if states := filters.pop("instance-state-name", None):
            found = [instance for instance in found if instance.state in states]
        for name, values in reversed(filters.items()):
            key = name.removeprefix("tag:")
            found = [instance for instance in found if instance.tags.get(key) in values]
        return found

    def perform(self, call: Call) -> Reply:
        if call.action != "DescribeInstances":
            return super().perform(call)
        request = call.parameters
        begin = int(request.get("NextToken", 0))
        found = self.listed if begin > 0 else self.matching(request)
        end = begin + request.get("MaxResults", len(found))
        token = f"<nextToken>{end}</nextToken>" if end < len(found) else ""
        if token:
            self.listed = found
        items = "".join(map(self.item, found[begin:end]))
        return 200, f"<{call.action}Response><reservationSet>{items}</reservationSet>{token}</{call.action}Response>"
